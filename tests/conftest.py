from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.people"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--host", default="embedded", choices=["embedded", "func"], help="the host for end-to-end tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "settings(**values): app settings, without ONCEWARD_, for an end-to-end test")
