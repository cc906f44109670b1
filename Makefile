EXTENSION = transformer
MODULE_big = transformer
DATA = $(wildcard sql/transformer--*.sql)

SOURCES = $(sort $(wildcard src/*/*.c src/*/*/*.c))
MACRO_FILES = $(sort $(wildcard src/context/macros/*/*.sql))
OBJS = $(SOURCES:.c=.o) .build/embedded.o

PG_CPPFLAGS = -iquote src -MMD -MP
SHLIB_LINK = -lm -lcrypto -lcurl -lpcre2-8 -lxxhash -lyaml -Wl,--version-script=src/exports.map
EXTRA_CLEAN = $(OBJS:.o=.d) .build/embedded.c

REGRESS = $(sort $(basename $(notdir $(wildcard expected/*.out))))
REGRESS_OPTS = --load-extension=transformer --encoding=UTF8 --no-locale

# Nothing here is worth inlining into queries, and bitcode would need clang.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifneq ($(PGXS),)
include $(PGXS)
else
all install installcheck:
	$(error PostgreSQL's development files were not found; "make demo" installs them)
endif
-include $(OBJS:.o=.d)

.build/embedded.c: src/context/embed.sh $(MACRO_FILES)
	@mkdir -p $(@D)
	src/context/embed.sh src/context/macros $(MACRO_FILES) > $@

include test/targets.mk $(wildcard test/*/*.mk)
