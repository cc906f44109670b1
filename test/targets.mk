# The demo, the tests and the linters. Each installs the Debian packages that it lacks, and
# uses a throwaway cluster. They build in a second make, which then finds PGXS.

export PG_CONFIG
# With this, ccache serves one checkout with what another has compiled.
export CCACHE_NOHASHDIR = 1
BUILD = $(MAKE) --no-print-directory -s -j$$(nproc) all
DEMO_DIR ?= /tmp/transformer-demo-$(shell id -u)
VENV ?= .build/venv

C_FILES = $(SOURCES) $(wildcard src/*/*.h src/*/*/*.h test/*/*.c)
SHELL_SCRIPTS = $(shell grep -rlE --exclude-dir=__pycache__ '^\#!/(usr/)?bin/(env )?(ba)?sh' .ci .packaging src test)
TIDY_STAMPS = $(patsubst %.c,.build/tidy/%.ok,$(filter %.c,$(C_FILES)))

.PHONY: demo demo-stop test test-dbt lint tidy

demo:
	@test/bin/packages build
	@$(BUILD)
	@test/bin/demo $(DEMO_DIR)

demo-stop:
	@test/bin/cluster stop $(DEMO_DIR)

test:
	@test/bin/packages build test
	@$(BUILD)
	@test/bin/cluster run test/bin/suites

test-dbt: $(VENV)/installed
	@test/bin/packages build
	@$(BUILD)
	@test/bin/cluster run $(VENV)/bin/pytest test/differential

lint: $(VENV)/installed
	@test/bin/packages build lint
	@clang-format --dry-run --Werror $(C_FILES)
	@$(MAKE) --no-print-directory -s -j$$(nproc) tidy
	shellcheck $(SHELL_SCRIPTS)
	cd test && $(abspath $(VENV))/bin/ruff check . && $(abspath $(VENV))/bin/ruff format --check .
	cd test && $(abspath $(VENV))/bin/mypy --exclude '(^|/)(test_[^/]*|conftest)\.py$$' .

tidy: $(TIDY_STAMPS)

.build/tidy/%.ok: %.c .clang-tidy $(filter %.h,$(C_FILES))
	clang-tidy --quiet $< -- -iquote src -isystem $(includedir_server) -D_GNU_SOURCE $(CLIENT_CPPFLAGS)
	@mkdir -p $(@D) && touch $@

$(VENV)/installed: test/requirements.txt
	@test/bin/packages python
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@
