"""What a comparison can show beside its words.

Exhibits are plain data. Every reporter knows these few, and no domain.
"""

from morph._values.exhibits import Code, Exhibit, Picture, Plot, Sound, Table, Timeline, register

__all__ = ["Code", "Exhibit", "Picture", "Plot", "Sound", "Table", "Timeline", "register"]
