import azure.durable_functions as df
import azure.functions as func

import onceward
from refunds import refunds

app = df.DFApp(http_auth_level=func.AuthLevel.ANONYMOUS)
onceward.mount(app, refunds)


@app.route(route="hello")
def hello(req: func.HttpRequest) -> func.HttpResponse:
    """The app's own functions stay beside the workflow's."""
    return func.HttpResponse("Hello.")
