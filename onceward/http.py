"""For calling providers: HTTP that is never repeated behind the journal's back, and signed webhooks."""

from onceward.runtime.http import Http, Reply, beforehand, decided, retry_after, undecided
from onceward.runtime.webhooks import SIGNATURE_LIFE, WebhookTarget, send_webhook, verify

__all__ = [
    "SIGNATURE_LIFE",
    "Http",
    "Reply",
    "WebhookTarget",
    "beforehand",
    "decided",
    "retry_after",
    "send_webhook",
    "undecided",
    "verify",
]
