# Of processor time, for each parser.
FUZZ_SECONDS ?= 600
FUZZ_PARSERS ?= jinja selectors dialect

.PHONY: fuzz

fuzz:
	@test/bin/packages build sanitize
	@test/fuzz/run $(FUZZ_SECONDS) $(FUZZ_PARSERS)
