"""For a scenario's local parts: its twin in the sandbox, its stories and its verbs. Never deployed."""

lazy from onceward.local.cli.common import AsJson, Exit, Key, Session, connected, errors, plain, print_json, print_table
lazy from onceward.local.cli.report import Watch, WorkId, report
lazy from onceward.local.cli.starters import start_work
lazy from onceward.local.client import Client
lazy from onceward.local.drill.story import TIMEOUT, Actor, Scene, Story, left_with_its_tag
lazy from onceward.local.kits import Kit, Stage
lazy from onceward.local.remote import Sandbox
lazy from onceward.local.sandbox.identity import IDENTITY_TOKEN
lazy from onceward.local.sandbox.receiver import SECRET, receiver, signature
lazy from onceward.local.sandbox.world import Json, World
lazy from onceward.local.sandbox.writes import TURNED_AWAY
lazy from onceward.local.stack import Stack

__all__ = [
    "IDENTITY_TOKEN",
    "SECRET",
    "TIMEOUT",
    "TURNED_AWAY",
    "Actor",
    "AsJson",
    "Client",
    "Exit",
    "Json",
    "Key",
    "Kit",
    "Sandbox",
    "Scene",
    "Session",
    "Stack",
    "Stage",
    "Story",
    "Watch",
    "WorkId",
    "World",
    "connected",
    "errors",
    "left_with_its_tag",
    "plain",
    "print_json",
    "print_table",
    "receiver",
    "report",
    "signature",
    "start_work",
]
