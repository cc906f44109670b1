# make conformance PROJECT=dir [OPTIONS='...']; OPTIONS=--help lists the options.

.PHONY: conformance

conformance: $(VENV)/installed
	$(if $(PROJECT),,$(error name a dbt project: make conformance PROJECT=dir))
	@test/bin/packages build
	@$(BUILD)
	@PYTHONPATH=test test/bin/cluster run $(VENV)/bin/python -m conformance "$(PROJECT)" $(OPTIONS)
