"""The console: pages for the people who approve and operate, rendered on the server."""

from fastapi import APIRouter

from onceward.web.console import pages, session

router = APIRouter(include_in_schema=False)
router.include_router(session.router)
router.include_router(pages.router)
