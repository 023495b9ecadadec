# Runs the worker on loopback. docs/runtimes.md has the commands.

using Workerd = import "/workerd/workerd.capnp";

const config :Workerd.Config = (
  services = [(name = "main", worker = .worker), (name = "loopback", network = (allow = ["local"]))],
  sockets = [(name = "http", address = "127.0.0.1:8787", http = (), service = "main")],
);

const worker :Workerd.Worker = (
  modules = [(name = "worker.js", esModule = embed "worker.js")],
  compatibilityDate = "2025-01-01",
  globalOutbound = "loopback",
  bindings = [
    (name = "KAFKA_BROKER", fromEnvironment = "KAFKA_BROKER"),
    (name = "KAFKA_TOPIC", fromEnvironment = "KAFKA_TOPIC"),
    (name = "KAFKA_USERNAME", fromEnvironment = "KAFKA_USERNAME"),
    (name = "KAFKA_PASSWORD", fromEnvironment = "KAFKA_PASSWORD"),
  ],
);
