// The Python probe, for pytest and unittest. It writes the records that `../formats/probe-records.ts` reads.

/**
 * Python imports `sitecustomize` from PYTHONPATH as it starts. If a script replaces PYTHONPATH, the probe is simply not
 * loaded, whereas a missing plugin in PYTEST_PLUGINS would be an error. It costs little, since the rest of the probe is
 * loaded only when a test runner is imported.
 */
export const SITECUSTOMIZE = `
import os, sys

def install():
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    if sys.version_info < (3, 6):
        return
    probe = {"__name__": "longrein_probe", "SCRATCH": os.path.dirname(folder)}
    waiting = {"_pytest.config": "watch_pytest", "unittest.main": "watch_unittest"}

    def watch(module, function):
        try:
            if function not in probe:
                path = os.path.join(folder, "probe.py")
                with open(path, "rb") as source:
                    exec(compile(source.read(), path, "exec"), probe)
            probe[function](module)
        except Exception:
            pass

    class AfterImport(object):
        def find_spec(self, name, path=None, target=None):
            if name not in waiting:
                return None
            function = waiting.pop(name)
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
            loader = spec and spec.loader
            if type(loader).__name__ not in ("SourceFileLoader", "SourcelessFileLoader"):
                return spec

            def exec_module(module):
                del loader.exec_module
                loader.exec_module(module)
                watch(module, function)

            loader.exec_module = exec_module
            return spec

    sys.meta_path.insert(0, AfterImport())

install()

# Hands over to the sitecustomize that this one hides. If there is none, Python ignores the ImportError.
# The name keeps this module alive, which Python 2 would otherwise empty at once.
this_module = sys.modules.pop("sitecustomize")
import sitecustomize
`;

const COMMON = String.raw`
import os, sys, zlib
# Imported by name now, since tests may replace these functions with mocks later.
from json import dumps, loads
from os import close, getpid, write, open as open_descriptor
from os.path import abspath, isfile, join

with open(join(SCRATCH, "additions.json"), "rb") as additions:
    ADDITIONS = loads(additions.read().decode())

def quietly(function):
    """A fault of the probe must not reach the runner."""
    def guarded(*args):
        try:
            return function(*args)
        except Exception:
            return None
    return guarded

class Run:
    current = None

    @staticmethod
    @quietly
    def begin(source, arguments):
        """Returns None for a run that a test started, in this process or under cargo test."""
        if Run.current or "CARGO_MANIFEST_DIR" in os.environ:
            return None
        Run.current = Run(source, arguments)
        return Run.current

    def __init__(self, source, arguments):
        self.pid = getpid()
        self.path = join(SCRATCH, "results", "%s@%d-%s.jsonl" % (source, self.pid, os.urandom(6).hex()))
        self.removed = {}
        for addition in ADDITIONS.values():
            self.remove(**addition)
        variables = sorted(item for item in os.environ.items() if item[0] not in ("_", "SHLVL", "OLDPWD"))
        environment = zlib.crc32(ascii([sys.executable, os.getcwd(), variables]).encode())
        self.write({"type": "begin", "source": source,
                    "arguments": [str(argument) for argument in arguments], "environment": str(environment)})

    def remove(self, variable, text, separator):
        """Tests, and the processes that they start, get the user's own environment."""
        before = os.environ.get(variable, "")
        after = before.replace(text + separator, "").replace(separator + text, "")
        if after == text:
            del os.environ[variable]
        elif after != before:
            os.environ[variable] = after
        if text in before:
            self.removed[variable] = (before, os.environ.get(variable))

    @quietly
    def write(self, record):
        if getpid() == self.pid:
            descriptor = open_descriptor(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
            write(descriptor, (dumps(record) + "\n").encode())
            close(descriptor)

    def end(self, is_finished=True):
        if is_finished:
            self.write({"type": "end"})
        Run.current = None
        for variable, (before, after) in self.removed.items():
            if os.environ.get(variable) == after:
                os.environ[variable] = before

@quietly
def describe(error):
    return ("%s: %s" % (type(error).__name__, error))[:1000]
`;

const PYTEST = `
def hook(**options):
    """Does what pytest.hookimpl does, which cannot be imported yet."""
    from pluggy import HookimplMarker
    return HookimplMarker("pytest")(**options)

@quietly
def reason_of(report):
    crash = getattr(report.longrepr, "reprcrash", None)
    lines = report.longreprtext.strip().splitlines()
    errors = [line[1:].strip() for line in lines if line.startswith("E ")]
    if report.when == "collect" or not crash:
        return (errors or lines)[-1][:1000]
    return crash.message[:1000]

def watch_pytest(module):
    class Plugin:
        run = None
        is_cut_short = False

        @hook(hookwrapper=True, tryfirst=True)
        def pytest_load_initial_conftests(self, early_config, args):
            self.config, self.files, self.tests = early_config, {}, {}
            self.run = Run.begin("pytest", args)
            if self.run:
                early_config.add_cleanup(lambda: self.run.end(not self.is_cut_short))
            outcome = yield
            if self.run and outcome.excinfo:
                self.conftest_failed(outcome.excinfo[1])

        @quietly
        def conftest_failed(self, error):
            if type(error).__name__ == "ConftestImportFailure":
                self.run.write({"type": "load", "file": str(error.path), "message": describe(error.__cause__ or error)})
            self.is_cut_short = not isinstance(error, Exception) or type(error).__name__ == "Exit"
            self.run.end(not self.is_cut_short)

        def pytest_keyboard_interrupt(self, excinfo):
            # With Interrupted, pytest stops by its own rules: after errors in collection, or at --maxfail.
            self.is_cut_short = excinfo.typename != "Interrupted"

        def pytest_internalerror(self):
            self.is_cut_short = True

        def pytest_itemcollected(self, item):
            self.files[item.nodeid] = str(getattr(item, "path", None) or item.fspath)

        def pytest_collectreport(self, report):
            if self.run and report.failed:
                self.collection_failed(report)

        def pytest_runtest_logreport(self, report):
            if self.run:
                self.phase_ended(report)

        def file_of(self, nodeid):
            root = getattr(self.config, "rootpath", None) or self.config.rootdir
            return self.files.get(nodeid) or join(str(root), nodeid.split("::")[0])

        @quietly
        def collection_failed(self, report):
            self.run.write({"type": "load", "file": self.file_of(report.nodeid), "message": reason_of(report)})

        @quietly
        def phase_ended(self, report):
            test = self.tests.setdefault(report.nodeid, {})
            is_subtest = hasattr(report, "context")
            if report.outcome == "rerun":
                self.tests[report.nodeid] = {"isFlaky": True}
                return
            if report.failed and test.get("status") != "failed":
                test.update(status="failed", message=reason_of(report))
            elif not is_subtest and (report.skipped or report.when == "call"):
                test.setdefault("status", "skipped" if report.skipped or hasattr(report, "wasxfail") else "passed")
            # xdist reports a test whose worker died in a phase of its own.
            if report.when not in ("setup", "call") and "status" in test:
                del self.tests[report.nodeid]
                path, _, name = report.nodeid.partition("::")
                if report.location[2].startswith("[doctest]"):
                    test["kind"] = "doctest"
                self.run.write(dict(test, type="test", file=self.file_of(report.nodeid), name=name))

    get_config = module.get_config

    def get_watched_config(*args, **kwargs):
        config = get_config(*args, **kwargs)
        if not Run.current:
            quietly(config.pluginmanager.register)(Plugin(), "longrein")
        return config

    module.get_config = get_watched_config
`;

const UNITTEST = String.raw`
def file_of_module(name):
    file = getattr(sys.modules.get(name), "__file__", None)
    stems = [join(folder, *name.split(".")) for folder in sys.path]
    candidates = [path for stem in stems for path in (stem + ".py", join(stem, "__init__.py"))]
    return abspath(file or next(filter(isfile, candidates), name))

def record_of(test):
    kind = type(test)
    if kind.__name__ == "_FailedTest":
        return {"type": "load", "file": file_of_module(test._testMethodName)}
    if kind.__name__ == "_ErrorHolder":
        # Its description is like "setUpClass (module.Class)" or "setUpModule (module)".
        owner = test.description.partition("(")[2].rstrip(")")
        return {"type": "load", "file": file_of_module(owner if owner in sys.modules else owner.rpartition(".")[0])}
    if hasattr(test, "_dt_test"):
        return {"type": "test", "kind": "doctest", "file": abspath(test._dt_test.filename), "name": test._dt_test.name}
    name = test.id() if kind.__name__ == "FunctionTestCase" else kind.__name__ + "::" + test._testMethodName
    return {"type": "test", "file": file_of_module(kind.__module__), "name": name}

def watch_result(run, result):
    outcomes = {}

    def note(test, status, error=None):
        if type(test).__name__ in ("_SubTest", "ModuleSkipped"):
            return
        message = error and describe(error[1])
        record = dict(record_of(test), status=status, message=message)
        if record["type"] == "test":
            if outcomes.get(id(test), {}).get("status") != "failed":
                outcomes[id(test)] = record
        elif error:
            run.write(dict(record, message=message.strip().split("\n")[-1]))

    def listen(method, listener):
        original = getattr(result, method)

        def watched(*args, **kwargs):
            quietly(listener)(*args)
            return original(*args, **kwargs)

        setattr(result, method, watched)

    listen("addSuccess", lambda test: note(test, "passed"))
    listen("addError", lambda test, error: note(test, "failed", error))
    listen("addFailure", lambda test, error: note(test, "failed", error))
    listen("addSubTest", lambda test, subtest, error: error and note(test, "failed", error))
    listen("addUnexpectedSuccess", lambda test: note(test, "failed"))
    listen("addSkip", lambda test, reason: note(test, "skipped"))
    listen("addExpectedFailure", lambda test, error: note(test, "skipped"))
    listen("stopTest", lambda test: run.write(outcomes.pop(id(test))))

def watch_unittest(module):
    program, runner = module.TestProgram, module.runner.TextTestRunner
    create_tests, run_tests, run_suite = program.createTests, program.runTests, runner.run
    # The run of unittest.main() begins before the tests are imported, since an import may end the process.
    loading = []

    def watched_create_tests(self, *args, **kwargs):
        run = Run.begin("unittest", sys.argv)
        try:
            create_tests(self, *args, **kwargs)
        except Exception:
            if run:
                run.end()
            raise
        if run:
            loading.append(run)

    def watched_run_tests(self):
        try:
            return run_tests(self)
        finally:
            # A runner of another kind ran the tests.
            if loading:
                loading.pop().end()

    def watched_run_suite(self, suite):
        run = loading.pop() if loading else Run.begin("unittest", sys.argv)
        if not run:
            return run_suite(self, suite)
        make_result = self._makeResult

        def make_watched_result():
            self._makeResult = make_result
            result = make_result()
            quietly(watch_result)(run, result)
            return result

        self._makeResult = make_watched_result
        result = run_suite(self, suite)
        run.end()
        return result

    program.createTests, program.runTests, runner.run = watched_create_tests, watched_run_tests, watched_run_suite
`;

export const PYTHON_PROBE = COMMON + PYTEST + UNITTEST;
