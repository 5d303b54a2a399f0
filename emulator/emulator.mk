# The emulator's witnesses and checks. The top-level Makefile includes this file.

EMULATOR_VENV := .tools/emulator-venv
DISCOVERY_DOCUMENTS := compute.beta compute.v1 tpu.v2 tpu.v2alpha1 iam.v1 cloudresourcemanager.v3

.PHONY: emulator-surface

$(EMULATOR_VENV)/installed: emulator/witnesses/requirements.txt
	python3 -m venv $(EMULATOR_VENV)
	$(EMULATOR_VENV)/bin/pip install --quiet --disable-pip-version-check --no-compile -r $<
	touch $@

# Google's Python client ships the discovery documents.
.tools/discovery/compute.beta.json: $(EMULATOR_VENV)/installed
	mkdir -p $(@D)
	for name in $(DISCOVERY_DOCUMENTS); do \
	  cp $(EMULATOR_VENV)/lib/python*/site-packages/googleapiclient/discovery_cache/documents/$$name.json $(@D) || exit 1; \
	done

# Rewrites emulator/surface/, after serving a new method or pinning newer documents.
emulator-surface: .tools/discovery/compute.beta.json
	UPDATE_SURFACE=1 cargo test -p gce-emulator --test api digests
