def pytest_addoption(parser):
    group = parser.getgroup("live arithmetics")
    group.addoption("--live", metavar="SPEC", help="prove arithmetics on this backend alone")
    group.addoption("--live-python", metavar="COMMAND", default="", help="the Python that has it")
