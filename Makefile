# Public traces and the speed yardstick live outside the project.
export YARNSIM_DATA ?= $(abspath ../shared/data)
FLOOR_SOURCE ?= ../shared/tools/floor.rs

SCRIPTS ?= 100
RECORDINGS ?= defaults uber alone crowded-capacity crowded-fair dead-node dead-node-short-wait rest restart what-if
TARGETS ?= $(basename $(notdir $(wildcard fuzz/targets/*.rs)))
YARNSIM ?= target/release/yarnsim

SPARK_TEZ = tests/hadoop/spark-tez
SPARK_JARS = $(SPARK_TEZ)/target/spark/pyspark/jars
SPARK_TEZ_RECORDINGS ?= $(filter-out warm-up,$(shell sed -n 's/^  "\(.*\)":.*/\1/p' $(SPARK_TEZ)/recordings/plan.json))
LOGS ?= $(wildcard $(SPARK_TEZ)/recordings/spark-*/done/application_*)

CONFORMANCE = cargo run --release --quiet -p yarnsim-conformance --
PYTHON = target/venv/bin/python

# Every target that `help` lists is a command, not a file.
.PHONY: $(shell sed -n 's/^\([a-z-]*\):.*\#\# .*/\1/p' $(MAKEFILE_LIST))
.DEFAULT_GOAL = test

help: ## List the targets
	@awk -F ':.*## ' '/^##@ / { print "\n" substr($$0, 5) } /^[a-z-]+:.*## / { printf "  %-22s%s\n", $$1, $$2 }' \
	  $(MAKEFILE_LIST)

##@ Tests

test: ## Everything that needs only Rust. YARNSIM_SEEDS=100..2000 widens the property tests
	cargo test --workspace --locked

test-data: ## The public traces, histories and configurations in YARNSIM_DATA
	cargo test --workspace --locked -- --ignored public_data

test-clients: target/python ## The Python examples, YARN's REST client and grpcurl, which must be on the PATH
	cargo build --locked
	YARNSIM=$(abspath target/debug/yarnsim) PYTHONPATH=$(abspath $<):$(abspath examples/python) \
	  $(PYTHON) -m pytest -q -p no:cacheprovider tests/clients

test-browser: $(PYTHON) ## The report and the live page in headless Chromium, which must be on the PATH
	cargo build --release --locked
	YARNSIM=$(abspath target/release/yarnsim) $(PYTHON) -m pytest -q -s -p no:cacheprovider tests/browser

test-install: ## Installing from the git URL and from the packaged crates
	tests/install.sh $(INSTALL_FLAGS)

test-slurm: ## A sweep on a real single-node Slurm. Needs Slurm and root
	cargo build --locked
	tests/slurm/run.sh target/debug/yarnsim

fuzz: ## Each parser for ten minutes, with cargo-fuzz. TARGETS chooses, and FUZZ_SECONDS sets the time
	for target in $(TARGETS); do fuzz/run.sh $$target || exit; done

##@ Linters

lint: ## rustfmt, clippy and rustdoc
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --workspace --no-deps --locked
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cp Cargo.lock fuzz/
	cargo clippy --manifest-path fuzz/Cargo.toml --no-default-features --target-dir target -- -D warnings

lint-python: target/python ## ruff and mypy
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	git ls-files '*.py' | MYPYPATH=$< xargs $(PYTHON) -m mypy --strict --cache-dir target/mypy

##@ Real Hadoop, which needs Java 17 and Maven

conformance: ## Compare the schedulers on SCRIPTS fresh random scripts. CONF=folder uses that configuration
	$(CONFORMANCE) check --scripts $(SCRIPTS) $(if $(CONF),--conf "$(CONF)") $(if $(SEED),--seed $(SEED) --counts)

mapreduce-harness: ## Build the harness that runs real jobs
	mvn --quiet --batch-mode -f tests/hadoop/pom.xml -pl mapreduce compile

mapreduce-recordings: mapreduce-harness ## Record the RECORDINGS afresh, in an hour on an idle machine
	for name in $(RECORDINGS); do tests/hadoop/mapreduce/record.sh $$name || exit; done

spark-tez-recordings: $(SPARK_TEZ)/target/spark.jar ## Record the SPARK_TEZ_RECORDINGS afresh, in 25 minutes on an idle machine
	mvn --quiet --batch-mode -f tests/hadoop/pom.xml -pl spark-tez compile
	echo $(SPARK_TEZ_RECORDINGS) | $(SPARK_TEZ)/record.sh

capture-check: mapreduce-harness $(SPARK_TEZ)/target/spark.jar ## Capture real daemons behind TLS and Kerberos. Needs MIT krb5's KDC, curl and zstd
	cargo build --locked
	tests/hadoop/isolated.sh tests/hadoop/capture/cluster.sh $(abspath tests/hadoop/capture/check.sh target/debug/yarnsim)

spark-replay-bench: $(SPARK_TEZ)/target/spark.jar ## Time Spark's own reader and ours on the event logs in LOGS
	cargo build --release --locked
	bash -c 'TIMEFORMAT="yarnsim inspect: %U s user and %S s system"; time $(YARNSIM) inspect $(LOGS) >/dev/null'
	tests/hadoop/isolated.sh java -cp '$<:$(SPARK_JARS)/*' yarnsim.sparktez.ReplayBenchmark $(LOGS)

conformance-bench: ## Time Hadoop's schedulers and ours on one saturated script
	$(CONFORMANCE) bench

history-bench: mapreduce-harness ## Time Hadoop's parser and ours on 10,000 job histories
	cargo build --release --locked
	tests/hadoop/mapreduce/benchmark.sh target/release/yarnsim

sls-bench: ## Run Hadoop's Scheduler Load Simulator and the binary YARNSIM on one trace, in three minutes
	mvn --quiet --batch-mode -f tests/hadoop/pom.xml -pl sls compile
	tests/hadoop/sls/benchmark.sh $(YARNSIM)

##@ Benchmarks, of which CASES chooses by name

bench: target/floor ## Whole replays beside the floor, in 20 minutes
	YARNSIM_FLOOR=$(abspath $<) cargo bench --bench replay -- $(CASES)

bench-studies: ## Each reader, and each command that reads a run, at two sizes
	cargo bench --bench studies -- $(CASES)

bench-live: ## Clients' calls and 10,000 NodeManagers on loopback. CASES: start waiting finished huge scale
	cargo bench --bench live -- $(CASES)

bench-large-job: ## One job of up to 1,600,000 maps, for its time and memory per task
	cargo bench -p yarnsim-engine --bench large_job

##@ Generated docs

keys: ## Write docs/keys.md from the keys that the crates declare
	YARNSIM_WRITE_KEYS=1 cargo test --test e2e keys::

studies: ## Run the commands in docs/studies/, and write their output into the pages
	YARNSIM_WRITE_STUDIES=1 cargo test --test e2e studies::

# Files that the commands need.

target/floor: $(FLOOR_SOURCE)
	mkdir -p target
	rustc -O --edition 2021 $< -o $@

# Spark's own package on PyPI has all its jars, those for YARN included.
$(SPARK_JARS):
	python3 -m pip install --quiet --no-deps --no-compile --target $(SPARK_TEZ)/target/spark pyspark==3.5.7

$(SPARK_TEZ)/target/spark.jar: $(wildcard $(SPARK_TEZ)/spark/*.java) \
  $(SPARK_TEZ)/src/main/java/yarnsim/sparktez/Work.java | $(SPARK_JARS)
	javac --release 17 -proc:none -d $(@D)/spark-classes -cp '$(SPARK_JARS)/*' $^
	jar --create --file $@ -C $(@D)/spark-classes .

$(PYTHON): tests/requirements.txt
	python3 -m venv --clear --copies target/venv
	$@ -m pip install --quiet --requirement $<

# The typed gRPC stubs that the Python examples import.
target/python: $(wildcard proto/yarnsim/v1/*.proto) $(PYTHON)
	rm -rf $@ && mkdir $@
	PATH="$(abspath target/venv/bin):$$PATH" $(PYTHON) -m grpc_tools.protoc -Iproto $(filter %.proto,$^) \
	  --python_out=$@ --grpc_python_out=$@ --mypy_out=quiet:$@ --mypy_grpc_out=quiet:$@
