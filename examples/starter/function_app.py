import azure.durable_functions as df
import azure.functions as func

import onceward
from payouts import payouts

app = df.DFApp(http_auth_level=func.AuthLevel.ANONYMOUS)
onceward.mount(app, payouts)
