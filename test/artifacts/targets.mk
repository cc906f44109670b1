COSMOS_VENV = .build/cosmos

.PHONY: test-page test-cosmos

test-page:
	@test/bin/packages build page
	@$(BUILD)
	@test/bin/cluster run /usr/bin/python3 -m pytest --quiet test/artifacts/test_page.py

test-cosmos: $(VENV)/installed $(COSMOS_VENV)/installed
	@test/bin/packages build
	@$(BUILD)
	@COSMOS_VENV=$(abspath $(COSMOS_VENV)) \
	    test/bin/cluster run $(VENV)/bin/pytest --quiet test/artifacts/test_cosmos.py

# Airflow and dbt want different versions of the same libraries.
$(COSMOS_VENV)/installed: test/artifacts/requirements.txt
	@test/bin/venv $(notdir $(@D)) $< --no-compile --no-deps
	@touch $@
