SCRIPTS ?= 100
CONFORMANCE = cargo run --release --quiet -p yarnsim-conformance --

.PHONY: conformance conformance-bench

# Compares the schedulers with real Hadoop on fresh random scripts; CONF=folder uses that configuration.
conformance:
	$(CONFORMANCE) check --scripts $(SCRIPTS) $(if $(CONF),--conf "$(CONF)") $(if $(SEED),--seed $(SEED) --counts)

# Times real Hadoop and yarnsim on one saturated script.
conformance-bench:
	$(CONFORMANCE) bench
