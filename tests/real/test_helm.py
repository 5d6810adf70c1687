"""The chart, on a real API server that enforces the "restricted" Pod Security Standard.

No kubelet runs, so `Pod` does its part: it writes out the volumes and runs the container as a process.
"""

import base64
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import tarfile
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import pytest
import yaml

from tests.real.components import Alertmanager, KubeApiServer, Prometheus, program
from tests.real.test_wheel import ROOT, get, simulator, started, succeed
from tests.support.daemons import AMPLE, COMMAND, SMALL_PACK, total
from tests.support.processes import free_port, wait_until
from tests.support.sinks import RULES, PagerDutySink, fast_alertmanager_config

pytestmark = pytest.mark.real

CHART = ROOT / "helm/kvv-probe"
EXAMPLES = ROOT / "helm/examples"
OPERATOR_KINDS = ("PodMonitor", "ServiceMonitor", "PrometheusRule")
EVERY_KIND = "configmaps,services,statefulsets,deployments,pods,podmonitors,servicemonitors,prometheusrules"
LOCKED_DOWN = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def run(name, *arguments, given=None):
    command = [program(name), *map(str, arguments)]
    return subprocess.run(command, input=json.dumps(given), capture_output=True, text=True, timeout=120)


def render(*flags, **values):
    done = run("helm", "template", "probe", CHART, "--values=-", *flags, given=values)
    assert done.returncode == 0, done.stderr
    return list(filter(None, yaml.safe_load_all(done.stdout)))


def stand_in_definition(kind):
    """The operator's own CRDs cannot be downloaded here. These accept any fields."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.monitoring.coreos.com"},
        "spec": {
            "group": "monitoring.coreos.com",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


class Namespace:
    def __init__(self, server, name):
        self.name = name
        self.flags = [f"--kubeconfig={server.kubeconfig}", f"--namespace={name}"]
        self._cache = f"--cache-dir={server.folder / 'cache'}"

    def kubectl(self, *arguments, given=None):
        return self._quietly("kubectl", self._cache, *arguments, given=given)

    def helm(self, *arguments, given=None):
        return self._quietly("helm", *arguments, given=given)

    def _quietly(self, name, *arguments, given):
        done = run(name, *self.flags, *arguments, given=given)
        assert done.returncode == 0, done.stderr
        assert "PodSecurity" not in done.stderr
        return done.stdout

    def install(self, *flags, chart=CHART, **values):
        return self.helm("upgrade", "--install", "kvv-probe", chart, *flags, "--values=-", given=values)

    def uninstall(self):
        self.helm("uninstall", "kvv-probe")
        assert not self.get(EVERY_KIND, "--selector=app.kubernetes.io/managed-by=Helm")["items"]

    def create(self, document):
        return json.loads(self.kubectl("create", "--filename=-", "--output=json", given=document))

    def get(self, *what):
        return json.loads(self.kubectl("get", *what, "--output=json"))

    def contents(self, kind, name):
        """The files of a ConfigMap or Secret, or None if there is none."""
        if not (found := self.kubectl("get", kind, name, "--output=json", "--ignore-not-found")):
            return None
        decode = base64.b64decode if kind == "secret" else str.encode
        return {key: decode(value) for key, value in json.loads(found)["data"].items()}

    def add_model_server(self):
        container = {"name": "vllm", "image": "vllm", "securityContext": LOCKED_DOWN}
        container["volumeMounts"] = [{"name": "weights", "mountPath": "/weights"}]
        spec = {"containers": [container], "volumes": [{"name": "weights", "emptyDir": {}}]}
        template = {"metadata": {"labels": {"app": "vllm"}}, "spec": spec}
        deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "vllm"}}
        deployment["spec"] = {"selector": {"matchLabels": {"app": "vllm"}}, "template": template}
        return self.create(deployment)["spec"]["template"]

    def patch(self, key):
        patch = self.contents("configmap", "kvv-probe-patch")[key].decode()
        self.kubectl("patch", "deployment", "vllm", "--patch", patch)
        return self.template("deployment/vllm")

    def template(self, workload):
        return self.get(workload)["spec"]["template"]

    def admit(self, template):
        """Creates the pod that a controller would, which is when Pod Security is enforced."""
        pod = {"apiVersion": "v1", "kind": "Pod", **template}
        pod["metadata"] = pod["metadata"] | {"generateName": "pod-"}
        self.kubectl("create", "--filename=-", "--dry-run=server", given=pod)


class Pod:
    """A pod's kvv-probe container. Its paths move under `folder`, and it gets a loopback port of its own."""

    def __init__(self, namespace, template, folder, name="pod-0"):
        self._namespace, self._spec, self._root = namespace, template["spec"], folder / name
        containers = self._spec.get("initContainers", []) + self._spec["containers"]
        [self._container] = [each for each in containers if each["image"].startswith("kvv-probe:")]
        self._versions = count()
        self.sync()
        self.log = self._root / "log"
        self.address = f"127.0.0.1:{free_port()}"
        variables = {each["name"]: self._value(each, name) for each in self._container["env"]}
        assert variables["KVV_PROBE_LISTEN"] == "0.0.0.0:9817"
        self.variables = {key: self._moved(value) for key, value in variables.items() if value}
        self.variables["KVV_PROBE_LISTEN"] = self.address
        # What a Service named kvv-probe gives every pod in its namespace.
        self.variables |= {"KVV_PROBE_PORT": "tcp://127.0.0.1:9817", "KVV_PROBE_SERVICE_PORT": "9817"}
        self.args = [re.sub(r"\$\((\w+)\)", lambda to: variables[to[1]], a) for a in self._container["args"]]

    def _value(self, variable, name):
        match variable:
            case {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}:
                return name
            case {"valueFrom": {"secretKeyRef": source}}:
                return self._files("secret", source["name"], source).get(source["key"], b"").decode()
        return variable["value"]

    def _files(self, kind, name, source):
        files = self._namespace.contents(kind, name)
        assert files is not None or source.get("optional"), f"the pod would wait for {kind} {name}"
        return files or {}

    def _moved(self, text):
        return re.sub(r"/(etc|var/lib)/kvv-probe", lambda path: f"{self._root}{path[0]}", text)

    def sync(self):
        """Updates the volumes as the kubelet does, by swapping the link `..data`."""
        volumes = {volume["name"]: volume for volume in self._spec["volumes"]}
        for mount in self._container["volumeMounts"]:
            folder = Path(self._moved(mount["mountPath"]))
            folder.mkdir(parents=True, exist_ok=True)
            match volumes.get(mount["name"]):
                case {"configMap": source}:
                    files = self._files("configmap", source["name"], source)
                case {"secret": source}:
                    files = self._files("secret", source["secretName"], source)
                case _:
                    continue
            version = folder / f"..{next(self._versions)}"
            version.mkdir()
            for key, content in files.items():
                (version / key).write_text(self._moved(content.decode()))
            (folder / "..new").symlink_to(version.name)
            (folder / "..new").replace(folder / "..data")
            for key in files.keys() - {path.name for path in folder.iterdir()}:
                (folder / key).symlink_to(f"..data/{key}")

    @contextmanager
    def running(self):
        with (
            self.log.open("a") as log,
            started(COMMAND, *self.args, env=os.environ | self.variables, stdout=log, stderr=log) as process,
        ):
            self.process = process
            yield self

    def exec(self, *arguments):
        return succeed(COMMAND, *arguments, **self.variables)

    def pin_baselines(self):
        file = self._root / "baselines.json"
        file.write_text(self.exec("baseline", "export"))
        self._namespace.kubectl("create", "configmap", "kvv-probe-baselines", f"--from-file={file}")

    def get(self, path):
        assert self.process.poll() is None, self.log.read_text()[-3000:]
        return get(f"http://{self.address}{path}")

    def metric(self, name, **labels):
        """None until the metric exists."""
        text = self.get("/metrics")
        return total(text, name, **labels) if f"\n{name}" in text else None

    def wait_for_a_pass(self):
        wait_until(
            lambda: self.metric("kvv_probe_results_total", verdict="pass"), 90, f"a pass in {self.log}"
        )

    def wait_for(self, name, value=1, **labels):
        wait_until(lambda: self.metric(name, **labels) == value, 90, f"{name} {labels} (see {self.log})")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with KubeApiServer(tmp_path_factory.mktemp("kubernetes")) as server:
        default = Namespace(server, "default")
        for kind in OPERATOR_KINDS:
            default.create(stand_in_definition(kind))
        default.kubectl("wait", "--for=condition=Established", "crd", "--all")
        yield server


@pytest.fixture
def namespace(server):
    namespace = Namespace(server, f"test-{secrets.token_hex(4)}")
    labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    namespace.create(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace.name, "labels": labels}}
    )
    namespace.kubectl("create", "serviceaccount", "default")
    return namespace


@pytest.fixture(scope="module")
def healthy():
    with simulator() as url:
        yield url


def quick(url, **fields):
    return {"base_url": url, "model": "kimi-k3", "budget": AMPLE, "fingerprint": False} | fields


def small_pack(namespace, **config):
    """Values for a handful of probes, from a ConfigMap, so that learning takes no time."""
    namespace.kubectl("create", "configmap", "packs", f"--from-file={SMALL_PACK}")
    config = {"interval": "50ms", "packs": ["/etc/kvv-probe/configmaps/packs"]} | config
    return {"configMaps": ["packs"], "config": config}


def selects(selector, template):
    return selector.items() <= template["metadata"]["labels"].items()


def helm_test(namespace, job):
    """Whether `helm test` passes, when its pod ends as the process that `job` makes of it does."""
    with started(program("helm"), *namespace.flags, "test", "kvv-probe") as helm:
        what = ("pods", "--field-selector=metadata.name=kvv-probe-test,status.phase=Pending")
        [pod] = wait_until(lambda: namespace.get(*what)["items"], 60, "the test pod")
        status = json.dumps({"status": {"phase": "Succeeded" if job(pod).returncode == 0 else "Failed"}})
        namespace.kubectl("patch", "pod", "kvv-probe-test", "--subresource=status", "--patch", status)
        return helm.wait(60) == 0


@pytest.mark.parametrize(
    "flag",
    ["--set=mode=sidecar", "--set=mode=standalone", *(f"-f={p}" for p in sorted(EXAMPLES.glob("*.yaml")))],
)
def test_defaults_and_examples_lint_and_render(flag):
    succeed(program("helm"), "lint", "--strict", CHART, flag)
    assert render(flag)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--set=mode=daemon", "/mode"),
        ("--set=podMonitr.enabled=true", "podMonitr"),
        ("--set=standalone.shards=0", "/standalone/shards"),
        ("--set=config.listen=:80", "/config/listen"),
        ("--set=sidecar.endpoint.api_key=key", "/sidecar/endpoint/api_key"),
        ("--set=serviceMonitor.enabled=true", "enable podMonitor instead"),
        ("--set=mode=standalone,serviceMonitor.enabled=true,podMonitor.enabled=true", "twice"),
        ("--kube-version=1.28.0", "set sidecar.native to false"),
    ],
)
def test_bad_values_are_refused_by_name(flags, complaint):
    done = run("helm", "template", CHART, flags)
    assert done.returncode == 1
    assert complaint in done.stderr


def test_the_chart_names_this_version():
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert succeed(COMMAND, "--version").split()[-1] == version


def test_the_package_carries_the_rules_and_dashboards(namespace, tmp_path):
    succeed(program("helm"), "package", CHART, "--destination", tmp_path)
    [package] = tmp_path.glob("*.tgz")
    with tarfile.open(package) as archive:
        assert not [each.name for each in archive if each.issym() or ".py" in each.name]
    namespace.install(f"--values={EXAMPLES / 'sidecar.yaml'}", chart=package)
    assert namespace.get("prometheusrule/kvv-probe")["spec"] == yaml.safe_load(RULES.read_text())
    maps = namespace.get("configmaps", "--selector=grafana_dashboard=1")["items"]
    installed = {key: json.loads(text) for each in maps for key, text in each["data"].items()}
    assert installed
    assert installed == {path.name: json.loads(path.read_text()) for path in ROOT.glob("dashboards/*.json")}
    namespace.uninstall()


@pytest.mark.parametrize("native", [True, False])
def test_a_sidecar_is_added_upgraded_and_removed(namespace, native):
    original = namespace.add_model_server()
    values = {"sidecar": {"native": native, "modelContainer": "vllm"}, "podMonitor": {"enabled": True}}
    namespace.install(**values)
    namespace.patch("add")
    namespace.install(**values, image={"repository": "example.com/probe", "tag": "2"}, secrets=["keys"])
    template = namespace.patch("add")
    namespace.admit(template)

    spec = template["spec"]
    model, sidecar = spec["containers"] + spec.get("initContainers", [])
    assert model == original["spec"]["containers"][0]
    assert spec["securityContext"] == original["spec"]["securityContext"]
    assert sidecar["image"] == "example.com/probe:2"
    assert sidecar.get("restartPolicy") == ("Always" if native else None)
    assert not sidecar.keys() & {"readinessProbe", "livenessProbe", "startupProbe", "lifecycle"}
    assert "limits" not in sidecar["resources"]
    assert {"name": "kvv-probe-state", "emptyDir": {}} in spec["volumes"]
    monitor = namespace.get("podmonitor/kvv-probe")["spec"]
    assert selects(monitor["selector"]["matchLabels"], template)
    assert monitor["podMetricsEndpoints"][0]["port"] == sidecar["ports"][0]["name"]

    assert namespace.patch("remove") == original
    namespace.uninstall()


def test_the_vllm_example_installs_with_a_valid_config(namespace, tmp_path):
    chart = shutil.copytree(ROOT / "helm", tmp_path / "helm") / "examples/vllm-k3"
    succeed(program("helm"), "dependency", "update", "--skip-refresh", chart)
    for native in (True, False):
        namespace.install(f"--set=kvv-probe.sidecar.native={str(native).lower()}", chart=chart)
        template = namespace.template("deployment/kvv-probe")
        assert ("initContainers" in template["spec"]) == native
        namespace.admit(template)
    assert "profile kimi-k3, think mode reasoning_effort" in Pod(namespace, template, tmp_path).exec(
        "validate"
    )
    namespace.uninstall()


def test_the_standalone_example_installs_with_a_valid_config(namespace, tmp_path):
    keys = (f"--from-literal={name}={name:0<32}" for name in ("moonshot", "openrouter", "pagerduty"))
    namespace.kubectl("create", "secret", "generic", "kvv-probe-keys", *keys)
    namespace.install(f"--values={EXAMPLES / 'standalone.yaml'}")
    template = namespace.template("statefulset/kvv-probe")
    service, monitor = namespace.get("service/kvv-probe"), namespace.get("servicemonitor/kvv-probe")["spec"]
    assert selects(service["spec"]["selector"], template)
    assert selects(monitor["selector"]["matchLabels"], service)
    assert monitor["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]
    assert "The config is valid." in Pod(namespace, template, tmp_path).exec("validate")
    namespace.uninstall()


def test_standalone_takes_scheduling_values_and_runs_without_a_claim(namespace):
    scheduling = {"nodeSelector": {"pool": "tools"}, "tolerations": [{"key": "tools", "operator": "Exists"}]}
    standalone = scheduling | {"persistence": {"enabled": False}, "serviceAccountName": "default"}
    namespace.install(mode="standalone", standalone=standalone, image={"digest": f"sha256:{'0' * 64}"})
    template = namespace.template("statefulset/kvv-probe")
    namespace.admit(template)
    assert {key: template["spec"][key] for key in scheduling} == scheduling
    assert template["spec"]["containers"][0]["image"] == f"kvv-probe@sha256:{'0' * 64}"


def test_shards_share_the_endpoints_and_few_move_on_a_resize(namespace, healthy, tmp_path):
    names = {f"host-{number}" for number in range(12)}
    endpoints = [quick(healthy, name=name, suites=["small"]) for name in sorted(names)]
    values = small_pack(namespace, endpoints=endpoints, interval="1s")

    def ask_shards(pods, test):
        [container] = test["spec"]["containers"]
        urls = {f"http://kvv-probe-{n}.kvv-probe:9817/readyz": pod.address for n, pod in enumerate(pods)}
        assert container["args"] == list(urls)
        local = [f"http://{address}/readyz" for address in urls.values()]
        return subprocess.run([sys.executable, *container["command"][1:], *local], timeout=60)

    shares = {}
    for shards in (2, 3):
        namespace.install(mode="standalone", standalone={"shards": shards}, **values)
        spec = namespace.get("statefulset/kvv-probe")["spec"]
        assert spec["volumeClaimTemplates"][0]["metadata"]["name"] == "kvv-probe-state"
        pods = [
            Pod(namespace, spec["template"], tmp_path / str(shards), f"kvv-probe-{number}")
            for number in range(spec["replicas"])
        ]
        with ExitStack() as stack:
            for pod in [stack.enter_context(pod.running()) for pod in pods]:
                pod.wait_for_a_pass()
            statuses = [json.loads(pod.get("/api/v1/status")) for pod in pods]
            shares[shards] = [{each["name"] for each in status["endpoints"]} for status in statuses]
            assert sorted(name for share in shares[shards] for name in share) == sorted(names)
            if shards == 3:
                assert helm_test(namespace, partial(ask_shards, pods))
                pods[2].process.kill()
                assert not helm_test(namespace, partial(ask_shards, pods))
    assert all(after <= before for before, after in zip(shares[2], shares[3], strict=False))


def test_a_sidecar_outlasts_missing_secrets_and_config(namespace, healthy, tmp_path):
    namespace.add_model_server()
    endpoint = quick(healthy, api_key_file="/etc/kvv-probe/secrets/keys/model")
    absent = [{"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "token"}}}]
    values = {"sidecar": {"endpoint": endpoint}, "secrets": ["keys"], "env": absent}
    namespace.install(**values, envFrom=[{"secretRef": {"name": "absent"}}])
    template = namespace.patch("add")
    assert template["spec"]["initContainers"][0]["envFrom"][0]["secretRef"]["optional"]
    namespace.uninstall()

    def validate(folder, test):
        pod = Pod(namespace, test, tmp_path / folder)
        return subprocess.run([COMMAND, *pod.args], env=os.environ | pod.variables, timeout=60)

    with Pod(namespace, template, tmp_path).running() as pod:
        pod.wait_for("kvv_probe_config_ok", 0)
        namespace.install(**values)
        pod.sync()
        assert not helm_test(namespace, partial(validate, "without"))
        assert pod.metric("kvv_probe_config_ok") == 0
        namespace.kubectl("create", "secret", "generic", "keys", "--from-literal=model=not-a-real-key")
        pod.sync()
        pod.wait_for_a_pass()
        assert helm_test(namespace, partial(validate, "with"))

        namespace.install(**values, config={"interval": "30s"})
        assert namespace.patch("add")["spec"]["volumes"] == template["spec"]["volumes"]
        pod.sync()
        pod.wait_for("kvv_probe_interval_seconds", 30)


def test_a_sidecar_probes_without_a_usable_state_folder(namespace, healthy, tmp_path):
    namespace.add_model_server()
    namespace.install(sidecar={"endpoint": quick(healthy)})
    pod = Pod(namespace, namespace.patch("add"), tmp_path)
    # Permissions would not stop root.
    Path(pod.variables["KVV_PROBE_STATE_DIR"], "kvv-probe.db").mkdir()
    with pod.running():
        pod.wait_for("kvv_probe_store_ok", 0)
        pod.wait_for_a_pass()


def test_a_faulty_rollout_is_judged_by_the_old_baselines(namespace, healthy, tmp_path):
    namespace.add_model_server()
    # Counting more prompt tokens is a change that only a baseline can show.
    with simulator("--fault=prompt_tokens_off_by_one") as faulty:
        config = {"interval": "20ms"}
        namespace.install(sidecar={"endpoint": quick(healthy)}, config=config)
        template = namespace.patch("add")
        with Pod(namespace, template, tmp_path, "old").running() as old:
            old.wait_for("kvv_probe_armed")
            old.pin_baselines()
            assert old.metric("kvv_probe_regressed") == 0

        namespace.install(sidecar={"endpoint": quick(faulty)}, config=config)
        unpinned = Pod(namespace, template, tmp_path, "unpinned")
        namespace.install(sidecar={"endpoint": quick(faulty)}, config=config, baselines={"enabled": True})
        assert namespace.patch("add") == template, "pinning must not restart the model"

        with unpinned.running(), Pod(namespace, template, tmp_path, "pinned").running() as pinned:
            pinned.wait_for("kvv_probe_regressed", signal="prompt_tokens")
            unpinned.wait_for("kvv_probe_armed")
            assert unpinned.metric("kvv_probe_regressed") == 0


def test_replicas_share_a_page_that_ends_with_the_last_of_them(namespace, healthy, tmp_path):
    namespace.add_model_server()
    values = small_pack(namespace) | {"prometheusRule": {"enabled": True}}
    namespace.install(**values, sidecar={"endpoint": quick(healthy, suites=["small"])})
    template = namespace.patch("add")
    with Pod(namespace, template, tmp_path, "old").running() as old:
        old.wait_for("kvv_probe_armed")
        old.pin_baselines()
    # A dead pod is let go after 5 minutes, which is too long for a test.
    rules = tmp_path / "rules.yaml"
    rules.write_text(json.dumps(namespace.get("prometheusrule/kvv-probe")["spec"]).replace("[5m]", "[5s]"))

    with simulator("--fault=empty_tool_calls") as faulty, ExitStack() as stack:
        sidecar = {"endpoint": quick(faulty, suites=["small"])}
        namespace.install(**values, sidecar=sidecar, baselines={"enabled": True})
        first, last = (stack.enter_context(Pod(namespace, template, tmp_path, n).running()) for n in "ab")
        sink = stack.enter_context(PagerDutySink())
        manager = stack.enter_context(Alertmanager(tmp_path, fast_alertmanager_config(sink)))
        prometheus = stack.enter_context(
            Prometheus(tmp_path, [first.address, last.address], [rules], manager)
        )
        regressions = 'sum(last_over_time(kvv_probe_incidents_open{kind="regression"}[10s]))'
        wait_until(lambda: prometheus.query(f"{regressions} == 2") and sink.triggers, 90, "the page")
        first.process.kill()
        wait_until(lambda: prometheus.query(f"{regressions} == 1"), 90, "one replica to be gone")
        assert len(sink.open_alerts) == 1
        assert not sink.resolves
        last.process.kill()
        wait_until(lambda: not sink.open_alerts, 90, "the resolve")
    assert len({event["dedup_key"] for event in sink.events}) == 1
