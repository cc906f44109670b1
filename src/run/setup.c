/* All that a process needs to parse a project for one command. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"

#include "base/fields.h"
#include "catalog/history.h"
#include "project/profile.h"
#include "run/setup.h"

static const Field setup_fields[] = {
	FIELD(Setup, command),
	FIELD(Setup, invocation_id),
	FIELD(Setup, started_at),
	FIELD(Setup, leader_pid),
	FIELD(Setup, key.project_id),
	FIELD(Setup, key.target),
	FIELD(Setup, target.description),
	FIELD(Setup, target.server),
	FIELD(Setup, target.dialect),
	FIELD(Setup, target.session_properties),
	FIELD(Setup, target.timezone),
	FIELD(Setup, target.role),
	FIELD(Setup, target.search_path),
	FIELD(Setup, target.vars),
	FIELD(Setup, target.env),
	FIELD(Setup, target.sources),
	FIELD(Setup, target.flags),
	FIELD(Setup, version),
	FIELD(Setup, current_version),
	FIELD(Setup, selected),
	FIELD(Setup, ephemerals),
	FIELD(Setup, warnings),
	FIELD(Setup, store),
	FIELD(Setup, state_relations),
	{NULL},
};

Setup *
setup_create(const StoredProject *stored, const char *command, const RunOptions *options)
{
	Datum uuid = OidFunctionCall0(F_GEN_RANDOM_UUID);
	Setup *setup = palloc(sizeof(Setup));

	*setup = (Setup){
		.command = command,
		.options = options,
		.invocation_id = DatumGetCString(DirectFunctionCall1(uuid_out, uuid)),
		.started_at = GetCurrentTimestamp(),
		.leader_pid = MyProcPid,
		.key = {stored->id, options->target != NULL ? options->target : DEFAULT_TARGET},
		.is_by_owner = stored->is_callers,
		.selected = value_list(),
		.ephemerals = value_dict(),
	};
	return setup;
}

void
setup_complete(Setup *setup, const StoredProject *stored)
{
	Assert(stored->version->files != NULL);
	setup->version = stored->version->number;
	setup->current_version = stored->current_version;
	setup->key = target_find(stored, setup->options);
	setup->target = target_settings(stored, &setup->key, setup->options);
	setup->files = stored->version->files;
}

bool
setup_is_for_development(const Setup *setup)
{
	const RunOptions *options = setup->options;

	return options->defer || options->empty || options->sample != NULL ||
		   strcmp(setup->command, "clone") == 0;
}

Value *
setup_to_dict(const Setup *setup)
{
	Value *dict = fields_to_dict(setup_fields, setup);

	dict_set(dict, "options", run_options_to_dict(setup->options));
	return dict;
}

void
setup_from_dict(Setup *setup, const Value *dict)
{
	fields_from_dict(setup_fields, setup, dict);
	setup->options = run_options_read(dict_get(dict, "options"));
}

Value *
setup_history_row(const Setup *setup)
{
	Value *run = value_dict();

	dict_set_str(run, "invocation_id", setup->invocation_id);
	dict_set_str(run, "command", setup->command);
	history_set_arguments(run, run_options_stored(setup->options));
	if (setup->version != 0)
		dict_set(run, "version", value_int(setup->version));
	dict_set(run, "warnings", setup->warnings);
	dict_set(run, "planned", setup->selected);
	dict_set(run, "leader_pid", value_int(setup->leader_pid));
	dict_set(run, "started_at", value_utc_datetime(setup->started_at));
	return run;
}
