/* Which server a postgres_fdw server names, whether the caller may reach it, and connecting. */
#include "postgres.h"

#include "commands/extension.h"
#include "catalog/dependency.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_proc.h"
#include "foreign/foreign.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "base/compat.h"
#include "engine/postgres/libpq/connection.h"
#include "remote/http.h"
#include "remote/service.h"

#define DEFAULT_CONNECT_SECONDS "10"

bool
engine_server_is_postgres(const char *server)
{
	Oid handler = GetForeignDataWrapper(GetForeignServerByName(server, false)->fdwid)->fdwvalidator;
	Oid extension = get_extension_oid("postgres_fdw", true);

	return OidIsValid(extension) && getExtensionOfObject(ProcedureRelationId, handler) == extension;
}

const char *
engine_server_database(const char *server)
{
	return dict_get_str(options_to_dict(GetForeignServerByName(server, false)->options), "dbname");
}

/* The wrapper has options of its own, which libpq would refuse. */
static Value *
libpq_options(const Value *given)
{
	PQconninfoOption *known = PQconninfoParse("", NULL);
	Value *options = value_dict();

	if (known == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	for (const PQconninfoOption *option = known; option->keyword != NULL; option++)
		if (dict_get(given, option->keyword) != NULL)
			dict_set(options, option->keyword, dict_get(given, option->keyword));
	PQconninfoFree(known);
	return options;
}

static void
set_default(Value *options, const char *keyword, const char *value)
{
	if (dict_get(options, keyword) == NULL)
		dict_set_str(options, keyword, value);
}

static void
refuse_without_password(const Address *address)
{
	ereport(ERROR, errcode(ERRCODE_S_R_E_PROHIBITED_SQL_STATEMENT_ATTEMPTED),
			errmsg("credentials are required for server \"%s\"", address->server),
			errdetail("A role that is not a superuser needs a password of its own, and the server "
					  "must ask for it."),
			errhint("A superuser may set password_required to false on the user mapping."));
}

Address *
address_of(const char *server, const char *database, const char *password)
{
	const ForeignServer *foreign = GetForeignServerByName(server, false);
	AclResult access = pg_foreign_server_aclcheck(foreign->serverid, GetUserId(), ACL_USAGE);
	Address *address = palloc(sizeof(Address));
	bool is_required = true;
	const Value *given;

	if (access != ACLCHECK_OK)
		aclcheck_error(access, OBJECT_FOREIGN_SERVER, server);
	given = options_to_dict(
		list_concat(foreign->options, GetUserMapping(GetUserId(), foreign->serverid)->options));
	if (dict_get(given, "password_required") != NULL)
		(void) parse_bool(dict_get_str(given, "password_required"), &is_required);
	*address = (Address){
		.server = server,
		.options = libpq_options(given),
		.needs_password = is_required && !superuser(),
		.needs_tls = is_required || dict_get(given, "sslmode") == NULL,
	};

	if (password != NULL)
		dict_set_str(address->options, "password", password);
	if (database != NULL)
		dict_set_str(address->options, "dbname", database);
	dict_set_str(address->options, "client_encoding", GetDatabaseEncodingName());
	set_default(address->options, "user", GetUserNameFromId(GetUserId(), false));
	set_default(address->options, "fallback_application_name", "transformer");
	set_default(address->options, "connect_timeout", DEFAULT_CONNECT_SECONDS);
	return address;
}

void
engine_check_postgres_server(const char *server)
{
	(void) address_of(server, NULL, NULL);
}

int
socket_wait(PGconn *socket, int events, long timeout_ms)
{
	int happened = WaitLatchOrSocket(
		MyLatch, events | WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | (timeout_ms >= 0 ? WL_TIMEOUT : 0),
		PQsocket(socket), timeout_ms, PG_WAIT_EXTENSION);

	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
	return happened & events;
}

static void
fail_to_connect(const Address *address, const char *cause)
{
	ereport(ERROR, errcode(ERRCODE_FDW_UNABLE_TO_ESTABLISH_CONNECTION),
			errmsg("could not connect to server \"%s\": %s", address->server, pchomp(cause)));
}

/* libpq is asked, since it also takes hosts from lists, from its variables and from services. */
static bool
is_on_this_machine(const PGconn *socket)
{
	return PQhostaddr(socket)[0] == '\0' ||
		   (http_is_loopback(PQhost(socket)) && http_is_loopback(PQhostaddr(socket)));
}

/* Whether libpq has greeted a server, and would now give it the password in the clear. */
static bool
would_expose_password(PGconn *socket)
{
	return PQstatus(socket) == CONNECTION_AWAITING_RESPONSE && PQpass(socket)[0] != '\0' &&
		   !PQsslInUse(socket) && !PQgssEncInUse(socket) && !is_on_this_machine(socket);
}

static void
refuse_without_tls(const Address *address)
{
	ereport(ERROR, errcode(ERRCODE_FDW_UNABLE_TO_ESTABLISH_CONNECTION),
			errmsg("cannot send credentials to server \"%s\" without TLS", address->server),
			errhint("On a trusted network, give the server an sslmode, and have a superuser set "
					"password_required to false on the user mapping."));
}

/* libpq applies connect_timeout only where it blocks, and then no cancel would be noticed. */
static void
await_connection(const Address *address, PGconn *socket)
{
	long seconds = strtol(dict_get_str(address->options, "connect_timeout"), NULL, 10);
	TimestampTz deadline =
		TimestampTzPlusMilliseconds(GetCurrentTimestamp(), Min(seconds, SECS_PER_DAY) * 1000);
	PostgresPollingStatusType status = PGRES_POLLING_WRITING;
	bool had_tls = false;

	while (status != PGRES_POLLING_OK)
	{
		long left_ms =
			seconds > 0 ? TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline) : -1;

		if (status == PGRES_POLLING_FAILED || PQstatus(socket) == CONNECTION_BAD)
			fail_to_connect(address, PQerrorMessage(socket));

		/*
		 * Unless sslmode forbids it, libpq tries again in the clear when it
		 * was refused over TLS.
		 */
		if (address->needs_tls && would_expose_password(socket))
		{
			if (had_tls)
				fail_to_connect(address,
								psprintf("%sit is not tried without TLS", PQerrorMessage(socket)));
			refuse_without_tls(address);
		}
		had_tls |= PQsslInUse(socket);
		if (left_ms == 0)
			fail_to_connect(address, "it did not answer within connect_timeout");
		if (socket_wait(socket,
						status == PGRES_POLLING_READING ? WL_SOCKET_READABLE : WL_SOCKET_WRITEABLE,
						left_ms) != 0)
			status = PQconnectPoll(socket);
	}

	/* Otherwise a role could pass for anyone with a server that trusts this host. */
	if (address->needs_password && !PQconnectionUsedPassword(socket))
		refuse_without_password(address);
	if (PQserverVersion(socket) < 150000)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot run a project on server \"%s\", which is older than PostgreSQL 15",
					   address->server));
	if (PQsetnonblocking(socket, true) != 0 || !PQenterPipelineMode(socket))
		fail_to_connect(address, PQerrorMessage(socket));
}

PGconn *
address_connect(const Address *address)
{
	int count = dict_count(address->options);
	const char **keywords = palloc0((count + 1) * sizeof(char *));
	const char **values = palloc0((count + 1) * sizeof(char *));
	const char *password = dict_get_str(address->options, "password");
	PGconn *socket;

	/* With none, libpq would take a password from the files of this server's own account. */
	if (address->needs_password && (password == NULL || password[0] == '\0'))
		refuse_without_password(address);
	for (int i = 0; i < count; i++)
	{
		keywords[i] = value_str(dict_key_at(address->options, i));
		values[i] = value_str(dict_value_at(address->options, i));
	}

	ReserveExternalFD();
	socket = PQconnectStartParams(keywords, values, false);
	PG_TRY();
	{
		await_connection(address, socket);
	}
	PG_CATCH();
	{
		address_disconnect(socket);
		PG_RE_THROW();
	}
	PG_END_TRY();
	return socket;
}

void
address_disconnect(PGconn *socket)
{
	PQfinish(socket);
	ReleaseExternalFD();
}
