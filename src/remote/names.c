/* Between names here and names on an engine, and quoting for its SQL. */
#include "postgres.h"

#include "foreign/foreign.h"
#include "parser/scansup.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"

#include "remote/names.h"
#include "remote/tables.h"

static char *
fold(const RemoteService *service, const char *name)
{
	return (service->folds_to_upper_case ? asc_toupper : asc_tolower)(name, strlen(name));
}

char *
remote_fold_name(const RemoteConnection *connection, const char *name)
{
	return fold(connection->service, name);
}

char *
names_from_option(const RemoteService *service, const char *option)
{
	size_t length = option != NULL ? strlen(option) : 0;

	if (length > 2 && option[0] == '"' && option[length - 1] == '"')
		return pnstrdup(option + 1, length - 2);
	return option != NULL ? fold(service, option) : NULL;
}

const char *
names_to_option(const RemoteService *service, const char *name)
{
	return strcmp(names_from_option(service, name), name) == 0 ? name : psprintf("\"%s\"", name);
}

const char *
names_from_local(const RemoteService *service, const char *name)
{
	return strcmp(asc_tolower(name, strlen(name)), name) == 0 ? fold(service, name) : name;
}

char *
remote_local_name(const RemoteConnection *connection, const char *name)
{
	bool is_folded = strcmp(fold(connection->service, name), name) == 0;
	char *local = is_folded ? asc_tolower(name, strlen(name)) : pstrdup(name);

	truncate_identifier(local, (int) strlen(local), false);
	return local;
}

static const char *
option_or_local(const RemoteService *service, const Value *options, const char *option,
				const char *local)
{
	const char *name = names_from_option(service, dict_get_str(options, option));

	return name != NULL ? name : names_from_local(service, local);
}

RemoteName
names_of_table(const RemoteConnection *connection, Oid relid)
{
	const RemoteService *service = connection->service;
	const Value *options = options_to_dict(GetForeignTable(relid)->options);
	const char *catalog =
		names_from_option(service, dict_get_str(options, service->catalog_option));

	return (RemoteName){
		.catalog = catalog != NULL ? catalog : remote_server_catalog(connection->serverid),
		.schema = option_or_local(service, options, "schema_name",
								  get_namespace_name(get_rel_namespace(relid))),
		.identifier = option_or_local(service, options, "table_name", get_rel_name(relid)),
	};
}

const char *
names_of_column(const RemoteConnection *connection, Oid relid, AttrNumber attribute)
{
	return option_or_local(connection->service,
						   options_to_dict(GetForeignColumnOptions(relid, attribute)),
						   "column_name", get_attname(relid, attribute, false));
}

bool
names_is_read_as_text(Oid relid, AttrNumber attribute)
{
	return options_get_bool(options_to_dict(GetForeignColumnOptions(relid, attribute)), "as_text",
							false);
}

/* Between marks, with each of the doubled characters twice. */
static char *
enclose(const char *text, char mark, const char *doubled)
{
	StringInfoData out;

	initStringInfo(&out);
	appendStringInfoChar(&out, mark);
	for (; *text != '\0'; text++)
	{
		if (strchr(doubled, *text) != NULL)
			appendStringInfoChar(&out, *text);
		appendStringInfoChar(&out, *text);
	}
	appendStringInfoChar(&out, mark);
	return out.data;
}

char *
remote_quote_identifier(const char *identifier)
{
	return enclose(identifier, '"', "\"");
}

char *
remote_quote_name(const RemoteName *name)
{
	const char *parts[] = {name->catalog, name->schema, name->identifier};
	StringInfoData out;

	initStringInfo(&out);
	for (size_t i = 0; i < lengthof(parts); i++)
	{
		if (parts[i] != NULL)
			appendStringInfo(&out, "%s%s", out.len > 0 ? "." : "",
							 remote_quote_identifier(parts[i]));
	}
	return out.data;
}

char *
remote_quote_literal(const RemoteConnection *connection, const char *text)
{
	return enclose(text, '\'', connection->service->has_backslash_escapes ? "'\\" : "'");
}
