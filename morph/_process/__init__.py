"""The one way to start, confine, time and end a child process."""
