# Public traces and the speed yardstick live outside the project.
export YARNSIM_DATA ?= $(abspath ../shared/data)
FLOOR_SOURCE ?= ../shared/tools/floor.rs

.PHONY: test test-data test-install lint bench

# Needs only Rust.
test:
	cargo test --workspace --locked

# The tests that read the public traces, histories and configurations in YARNSIM_DATA.
test-data:
	cargo test --workspace --locked -- --ignored public_data

# Installs from the git URL and from the packaged crates, and uses both binaries outside the checkout.
test-install:
	tests/install.sh $(INSTALL_FLAGS)

lint:
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --workspace --no-deps --locked
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cp Cargo.lock fuzz/
	cargo clippy --manifest-path fuzz/Cargo.toml --no-default-features --target-dir target -- -D warnings

# CASES chooses by name, as in `make bench CASES=capacity`.
bench: target/floor
	YARNSIM_FLOOR=$(abspath $<) cargo bench --bench replay -- $(CASES)

.PHONY: bench-large-job

# One job of up to 1,600,000 maps, for its time and memory per task.
bench-large-job:
	cargo bench -p yarnsim-engine --bench large_job

target/floor: $(FLOOR_SOURCE)
	mkdir -p target
	rustc -O --edition 2021 $< -o $@

SCRIPTS ?= 100
CONFORMANCE = cargo run --release --quiet -p yarnsim-conformance --

.PHONY: conformance conformance-bench

# Compares the schedulers with real Hadoop on fresh random scripts; CONF=folder uses that configuration.
conformance:
	$(CONFORMANCE) check --scripts $(SCRIPTS) $(if $(CONF),--conf "$(CONF)") $(if $(SEED),--seed $(SEED) --counts)

# Times real Hadoop and yarnsim on one saturated script.
conformance-bench:
	$(CONFORMANCE) bench

RECORDINGS ?= defaults uber alone crowded-capacity crowded-fair dead-node dead-node-short-wait restart

.PHONY: mapreduce-harness mapreduce-recordings

mapreduce-harness:
	mvn --quiet --batch-mode -f tests/hadoop/pom.xml -pl mapreduce compile

# Runs real jobs on Hadoop's mini cluster and records them afresh. It takes 45 minutes, and wants an idle machine.
mapreduce-recordings: mapreduce-harness
	for name in $(RECORDINGS); do tests/hadoop/mapreduce/record.sh $$name || exit; done

TARGETS ?= $(basename $(notdir $(wildcard fuzz/targets/*.rs)))

.PHONY: fuzz keys

# Writes docs/keys.md from the keys that the crates declare.
keys:
	YARNSIM_WRITE_KEYS=1 cargo test --test e2e keys::

# Fuzzes each parser for ten minutes. TARGETS chooses by name, and FUZZ_SECONDS sets the time.
fuzz:
	for target in $(TARGETS); do fuzz/run.sh $$target || exit; done

PYTHON = target/venv/bin/python

.PHONY: lint-python test-browser test-slurm studies bench-studies

$(PYTHON): tests/requirements.txt
	python3 -m venv --clear --copies target/venv
	$@ -m pip install --quiet --requirement $<

# The typed gRPC stubs that the Python examples import.
target/python: $(wildcard proto/yarnsim/v1/*.proto) $(PYTHON)
	rm -rf $@ && mkdir $@
	PATH="$(abspath target/venv/bin):$$PATH" $(PYTHON) -m grpc_tools.protoc -Iproto $(filter %.proto,$^) \
	  --python_out=$@ --grpc_python_out=$@ --mypy_out=quiet:$@ --mypy_grpc_out=quiet:$@

.PHONY: test-clients bench-live

# Runs the Python examples, yarn-api-client and grpcurl, which must be on the PATH, against the binary.
test-clients: target/python
	cargo build --locked
	YARNSIM=$(abspath target/debug/yarnsim) PYTHONPATH=$(abspath $<):$(abspath examples/python) \
	  $(PYTHON) -m pytest -q -p no:cacheprovider tests/clients

# Times clients' calls and 10,000 NodeManagers on loopback, for two minutes. CASES: start waiting finished huge scale.
bench-live:
	cargo bench --bench live -- $(CASES)

lint-python: target/python
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	git ls-files '*.py' | MYPYPATH=$< xargs $(PYTHON) -m mypy --strict --cache-dir target/mypy

# Opens the pages in headless Chromium, which must be on the PATH.
test-browser: $(PYTHON)
	cargo build --release --locked
	YARNSIM=$(abspath target/release/yarnsim) $(PYTHON) -m pytest -q -s -p no:cacheprovider tests/browser

# Runs a sweep on a real single-node Slurm. The script says what it needs.
test-slurm:
	cargo build --locked
	tests/slurm/run.sh target/debug/yarnsim

# Runs the commands in docs/studies/, and writes their output into the pages.
studies:
	YARNSIM_WRITE_STUDIES=1 cargo test --test e2e studies::

# Each reader and each command that reads a run, at two sizes. CASES chooses by name, as in CASES="swim commands".
bench-studies:
	cargo bench --bench studies -- $(CASES)

.PHONY: history-bench

# Times Hadoop's parser and yarnsim on 10,000 job histories.
history-bench: mapreduce-harness
	cargo build --release --locked
	tests/hadoop/mapreduce/benchmark.sh target/release/yarnsim

YARNSIM ?= target/release/yarnsim

.PHONY: sls-bench

# Runs Hadoop's Scheduler Load Simulator and the binary YARNSIM on one trace, for about three minutes.
sls-bench:
	mvn --quiet --batch-mode -f tests/hadoop/pom.xml -pl sls compile
	tests/hadoop/sls/benchmark.sh $(YARNSIM)
