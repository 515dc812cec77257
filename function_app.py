import gc

import azure.durable_functions as df
import azure.functions as func

import onceward

gc.set_threshold(50_000)  # at the default, collecting takes a quarter of a batch's time

app = df.DFApp(http_auth_level=func.AuthLevel.ANONYMOUS)

onceward.mount(
    app,
    "orchestrators.invoices",
    "orchestrators.tenants",
    "orchestrators.subscriptions",
    "orchestrators.articles",
    "orchestrators.incidents",
    "orchestrators.orders",
    catch_all=True,
)
