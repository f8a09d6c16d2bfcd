import yaml

from spiralwatch.kafka.settings import KafkaSettings
from tests.deploy.files import DEPLOY, DOCKERFILE, run, variables_of


def build(folder, kind):
    manifests = yaml.safe_load_all(run("kustomize", "build", DEPLOY / "kubernetes" / folder))
    return {found["metadata"]["name"]: found for found in manifests if found["kind"] == kind}


def workloads():
    return build("base", "Deployment") | build("base", "StatefulSet")


def test_every_pod_is_probed_limited_configured_and_served():
    [(settings_name, settings)] = build("base", "ConfigMap").items()
    deployments, services = workloads(), build("base", "Service")
    read = set()
    for name, deployment in deployments.items():
        pod = deployment["spec"]["template"]
        [container] = pod["spec"]["containers"]
        [port] = container["ports"]
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert container[probe]["httpGet"]["port"] == port["name"]
        assert set(container["resources"]["limits"]) == {"cpu", "memory"}
        assert pod["spec"]["securityContext"]["runAsNonRoot"]
        assert container["envFrom"] == [{"configMapRef": {"name": settings_name}}]
        assert services[name]["spec"]["selector"] == pod["metadata"]["labels"]
        assert services[name]["spec"]["ports"][0]["port"] == port["containerPort"]
        read |= variables_of(container["args"][0])
    assert set(settings["data"]) <= read


def test_each_server_has_a_volume_for_its_history_and_room_for_its_uploads():
    servers = build("base", "StatefulSet")["spiralwatch-serve"]["spec"]
    pod = servers["template"]["spec"]
    [container] = pod["containers"]
    variables = {variable["name"]: variable.get("value") for variable in container["env"]}
    mounted = {mount["mountPath"]: mount["name"] for mount in container["volumeMounts"]}
    assert set(variables) <= variables_of("serve")
    [claim] = servers["volumeClaimTemplates"]
    assert mounted[variables["SPIRALWATCH_DB"].rpartition("/")[0]] == claim["metadata"]["name"]
    assert f"USER {pod['securityContext']['fsGroup']}" in DOCKERFILE
    name = mounted[variables["TMPDIR"]]
    [limit] = [volume["emptyDir"]["sizeLimit"] for volume in pod["volumes"] if volume["name"] == name]
    assert int(limit.removesuffix("Gi")) > 2


def test_each_budget_covers_its_deployment():
    deployments, budgets = workloads(), build("base", "PodDisruptionBudget")
    assert set(budgets) == {"spiralwatch-worker", "spiralwatch-serve"}
    for name, budget in budgets.items():
        assert budget["spec"]["selector"] == deployments[name]["spec"]["selector"]


def test_scaling_follows_the_workers_lag():
    defaults = KafkaSettings(broker="kafka:9092")
    scaler = build("autoscaled", "ScaledObject")["spiralwatch-worker"]["spec"]
    [trigger] = scaler["triggers"]
    assert trigger["metadata"]["consumerGroup"] == defaults.group
    assert "topic" not in trigger["metadata"], "a backlog on any other topic would go uncounted"
    login = build("autoscaled", "TriggerAuthentication")[trigger["authenticationRef"]["name"]]["spec"]
    secrets = {entry["parameter"] for entry in login["secretTargetRef"]}
    assert {"username", "password", "ca"} <= secrets
    assert {"sasl", "tls"} <= trigger["metadata"].keys() - secrets, "KEDA takes each from one place"
    assert scaler["maxReplicaCount"] == defaults.partitions
    assert "replicas" not in build("autoscaled", "Deployment")[scaler["scaleTargetRef"]["name"]]["spec"]
