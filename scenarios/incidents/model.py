"""A model's suggestion, through the OpenAI SDK with structured output."""

import logging
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial
from typing import Any

import openai
from pydantic import ValidationError

from onceward import NotTaken, Unknown
from onceward.http import retry_after
from scenarios.incidents.policy import Suggestion
from scenarios.incidents.settings import IncidentSettings

for _library in ("openai", "httpx", "httpx2"):  # at INFO these log every request
    logging.getLogger(_library).setLevel(logging.ERROR)

TIMEOUT = timedelta(seconds=80)
MAX_TOKENS = 4000


class Planner:
    def __init__(self, settings: IncidentSettings, token: Callable[[str], Awaitable[str]]) -> None:
        key = settings.model_key
        self._model = settings.model
        self._client = openai.AsyncOpenAI(
            base_url=settings.model_url,
            api_key=key.get_secret_value() if key else partial(token, "https://cognitiveservices.azure.com/.default"),
            max_retries=0,
            timeout=TIMEOUT.total_seconds(),
        )

    async def suggest(self, messages: Any, max_tokens: int = MAX_TOKENS) -> Suggestion | str:
        """The suggestion, or why there is none."""
        try:
            completion = await self._client.chat.completions.parse(
                model=self._model, messages=messages, response_format=Suggestion, max_completion_tokens=max_tokens
            )
        except openai.LengthFinishReasonError:
            return "The answer was cut off."
        except openai.ContentFilterFinishReasonError:
            return "A content filter stopped the answer."
        except ValidationError:
            return "The answer did not follow the schema."
        except openai.RateLimitError as error:
            pause = retry_after(error.response.headers) or timedelta(seconds=20)
            raise NotTaken("The model's quota is used up.", pause) from None
        except (openai.APIConnectionError, openai.InternalServerError) as error:
            raise Unknown(f"The model's server doesn't answer ({type(error).__name__}).") from None
        except openai.APIError as error:
            if error.code == "content_filter":
                return "A content filter refused the evidence."
            return f"The model's server failed ({type(error).__name__})."
        parsed = completion.choices[0].message.parsed if completion.choices else None
        return parsed or "The model refused to answer."

    async def ping(self) -> None:
        await self._client.models.list()

    async def aclose(self) -> None:
        await self._client.close()
