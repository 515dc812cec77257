"""The accounting systems that bills are posted to."""
