"""The Django admin over one small model, as a server: `python django_shop.py FOLDER [FAULT]`.

It prints its port, and keeps its database in the folder. `specs/django_admin.py` tests it.
"""

import os
import sys
import threading
from pathlib import Path

FAULTS = "error", "lost field", "cancel saves"
PRODUCTS = [("Tea", 3, True), ("Milk", 0, False), ("Rice", 7, True)]
FORM = """{%% extends "admin/change_form.html" %%}
{%% block submit_buttons_bottom %%}{{ block.super }}%s{%% endblock %%}"""
CANCEL = """<a href="{% url 'admin:shop_product_changelist' %}">Cancel</a>"""
CANCEL_THAT_SUBMITS = "<button>Cancel</button>"  # which is what a button in a form does by default
urlpatterns = []


def configure(folder, fault):
    import django
    from django.conf import settings

    form = FORM % (CANCEL_THAT_SUBMITS if fault == "cancel saves" else CANCEL)
    loaders = [
        ("django.template.loaders.locmem.Loader", {"product_form.html": form}),
        "django.template.loaders.app_directories.Loader",
    ]
    processors = [
        "django.template.context_processors.request",
        "django.contrib.auth.context_processors.auth",
        "django.contrib.messages.context_processors.messages",
    ]
    parts = "admin", "auth", "contenttypes", "sessions", "messages", "staticfiles"
    settings.configure(
        SECRET_KEY="for tests only",
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        STATIC_URL="/static/",
        INSTALLED_APPS=[*(f"django.contrib.{part}" for part in parts), "__main__.Shop"],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "db"}},
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],  # a quick one
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
        ],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "OPTIONS": {
                    "context_processors": processors,
                    "loaders": [("django.template.loaders.cached.Loader", loaders)],
                },
            }
        ],
    )
    django.setup()


def register(fault):
    """Define the model and its admin, and return the model."""
    from django.contrib import admin
    from django.db import models

    class Product(models.Model):
        name = models.CharField(max_length=200)
        stock = models.IntegerField(default=1)
        listed = models.BooleanField(default=True)
        note = models.CharField(max_length=200, blank=True)

        class Meta:
            app_label = "shop"

        def __str__(self):
            return self.name

    @admin.register(Product)
    class ProductAdmin(admin.ModelAdmin):
        list_display = "name", "stock", "listed", "note"
        list_filter = ("listed",)
        search_fields = ("name",)
        change_form_template = "product_form.html"

        def save_model(self, request, product, form, change):
            if fault == "lost field" and change:
                product.save(update_fields=["name", "stock", "listed"])
            else:
                product.save()

        def history_view(self, request, object_id, extra_context=None):
            if fault == "error":  # for a product that is out of stock
                extra_context = {"share": 1 / self.get_object(request, object_id).stock}
            return super().history_view(request, object_id, extra_context)

    return Product


def serve(folder, fault=None):
    configure(Path(folder), fault)
    from django.contrib import admin
    from django.contrib.auth.models import User
    from django.contrib.staticfiles.handlers import StaticFilesHandler
    from django.core.management import call_command
    from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
    from django.core.wsgi import get_wsgi_application
    from django.db import connection
    from django.urls import path

    product = register(fault)
    urlpatterns.append(path("admin/", admin.site.urls))
    call_command("migrate", verbosity=0)
    with connection.schema_editor() as editor:
        editor.create_model(product)
    for name, stock, listed in PRODUCTS:
        product.objects.create(name=name, stock=stock, listed=listed)
    User.objects.create_superuser("qa", password=os.environ["SHOP_PASSWORD"])
    server = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
    server.set_app(StaticFilesHandler(get_wsgi_application()))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    parent = os.getppid()
    while os.getppid() == parent:  # so that it does not outlive a test that is killed
        threading.Event().wait(1)


if __name__ == "__main__":
    from django.apps import AppConfig

    class Shop(AppConfig):
        name, label, verbose_name = "__main__", "shop", "Shop"
        default_auto_field = "django.db.models.AutoField"

    serve(*sys.argv[1:])
