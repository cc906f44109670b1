/* Running a project's code as the caller, with the caller's settings and nothing more. */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/lock.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/timeout.h"

#include "base/compat.h"
#include "catalog/query.h"
#include "run/caller.h"

#define CONNECTION_CHECK_MS 1000

/*
 * Settings that a worker never takes from the caller: it gets this value,
 * or keeps its own if NULL.
 */
static const struct
{
	const char *name;
	const char *value;
} worker_settings[] = {
	{"client_encoding", "UTF8"},
	{"default_transaction_deferrable", "off"},
	{"default_transaction_isolation", "read committed"},
	{"default_transaction_read_only", "off"},
	{"role", NULL},
	{"seed", NULL},
	{"session_authorization", NULL},
	{"transaction_deferrable", NULL},
	{"transaction_isolation", NULL},
	{"transaction_read_only", NULL},
};

static bool workers_in_block = false;

void
caller_define_settings(void)
{
	DefineCustomBoolVariable("transformer.workers_in_block",
							 "Lets a run use workers inside a transaction block.",
							 "Its nodes commit by themselves, and a rollback does not undo them.",
							 &workers_in_block, workers_in_block, PGC_USERSET, 0, NULL, NULL, NULL);
}

static bool
holds_lock_on_user_relation(void)
{
	LockData *locks = GetLockStatusData();

	for (int i = 0; i < locks->nelements; i++)
	{
		const LockInstanceData *lock = &locks->locks[i];

		if (lock->pid == MyProcPid && lock->locktag.locktag_type == LOCKTAG_RELATION &&
			lock->locktag.locktag_field2 >= FirstNormalObjectId &&
			!catalog_has_relation(lock->locktag.locktag_field2))
			return true;
	}
	return false;
}

const char *
caller_obstacle_to_workers(void)
{
	if (!IsUnderPostmaster)
		return "the server is in single-user mode";
	if ((IsTransactionBlock() && !workers_in_block) || IsSubTransaction())
		return "a transaction block is open";
	if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
		return "this transaction has already written";
	if (InSecurityRestrictedOperation())
		return "this is a security-restricted operation";
	if (holds_lock_on_user_relation())
		return "this transaction holds a lock on a relation";
	return NULL;
}

void
caller_watch_connection(void)
{
	if (MyProcPort == NULL || client_connection_check_interval > 0 ||
		!WaitEventSetCanReportClosed())
		return;
	set_config_option("client_connection_check_interval", CppAsString2(CONNECTION_CHECK_MS),
					  PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0, false);
	enable_timeout_after(CLIENT_CONNECTION_CHECK_TIMEOUT, CONNECTION_CHECK_MS);
}

void
caller_enter(CallerScope *scope)
{
	GetUserIdAndSecContext(&scope->role, &scope->security);
	if (scope->role != GetAuthenticatedUserId())
		SetUserIdAndSecContext(scope->role, scope->security | SECURITY_LOCAL_USERID_CHANGE);
	scope->nest_level = NewGUCNestLevel();
}

void
caller_leave(const CallerScope *scope)
{
	AtEOXact_GUC(false, scope->nest_level);
	SetUserIdAndSecContext(scope->role, scope->security);
}

static bool
is_passed_on(const struct config_generic *setting)
{
	/* A worker finds the server's, the database's and the role's settings by itself. */
	if (setting->source < PGC_S_CLIENT || setting->context < PGC_SUSET)
		return false;
	for (size_t i = 0; i < lengthof(worker_settings); i++)
		if (strcmp(setting->name, worker_settings[i].name) == 0)
			return false;
	return true;
}

/* The client turns transaction_timeout off for its own block. The nodes keep the session's. */
static const char *
value_for_workers(const char *name)
{
	if (workers_in_block && strcmp(name, "transaction_timeout") == 0)
		return GetConfigOptionResetString(name);
	return GetConfigOption(name, false, false);
}

Value *
caller_settings(void)
{
	int count;
	struct config_generic **variables = compat_guc_variables(&count);
	Value *settings = value_list();

	for (int i = 0; i < count; i++)
	{
		Value *setting;

		if (!is_passed_on(variables[i]))
			continue;
		setting = value_dict();
		dict_set_str(setting, "name", variables[i]->name);
		dict_set_str(setting, "value", value_for_workers(variables[i]->name));
		dict_set(setting, "context", value_int(variables[i]->scontext));
		dict_set(setting, "role", value_int(variables[i]->srole));
		value_append(settings, setting);
	}
	return settings;
}

/*
 * A role that cannot log in has to be reached through the one that did, which
 * SET SESSION AUTHORIZATION would get back. So that setting is made read-only.
 */
static void
assume_role(Oid role)
{
	int count;
	struct config_generic **variables = compat_guc_variables(&count);

	SetConfigOption("role", "none", PGC_SUSET, PGC_S_OVERRIDE);
	if (role == GetAuthenticatedUserId())
		return;
	SetSessionAuthorization(role, superuser_arg(role));
	for (int i = 0; i < count; i++)
		if (strcmp(variables[i]->name, "session_authorization") == 0)
			variables[i]->context = PGC_INTERNAL;
}

void
caller_become(Oid role, const Value *settings)
{
	/* The settings are made overrides, so that the RESET between nodes goes back to them. */
	for (int i = 0; i < settings->list.count; i++)
	{
		const Value *setting = settings->list.items[i];

		set_config_option_ext(dict_get_str(setting, "name"), dict_get_str(setting, "value"),
							  (GucContext) dict_get(setting, "context")->integer, PGC_S_OVERRIDE,
							  (Oid) dict_get(setting, "role")->integer, GUC_ACTION_SET, true, ERROR,
							  false);
	}
	for (size_t i = 0; i < lengthof(worker_settings); i++)
		if (worker_settings[i].value != NULL)
			SetConfigOption(worker_settings[i].name, worker_settings[i].value, PGC_SUSET,
							PGC_S_OVERRIDE);
	assume_role(role);
}
