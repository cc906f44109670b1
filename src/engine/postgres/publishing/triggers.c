/*
 * Keeping triggers and rules from changing rows while a node writes.
 *
 * Their rows in the catalog are changed and put back within the node's transaction,
 * so no other session sees a difference. ALTER TABLE cannot do it: it would lock
 * readers out, and need the owner of each table that has a foreign key to this one.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "rewrite/rewriteDefine.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "engine/postgres/publishing/publishing.h"

typedef void (*TriggerChange)(Form_pg_trigger trigger, const Engine *engine);

static const struct
{
	char action;
	Oid on_delete;
	Oid on_update;
} reference_actions[] = {
	{FKCONSTR_ACTION_NOACTION, F_RI_FKEY_NOACTION_DEL, F_RI_FKEY_NOACTION_UPD},
	{FKCONSTR_ACTION_RESTRICT, F_RI_FKEY_RESTRICT_DEL, F_RI_FKEY_RESTRICT_UPD},
	{FKCONSTR_ACTION_CASCADE, F_RI_FKEY_CASCADE_DEL, F_RI_FKEY_CASCADE_UPD},
	{FKCONSTR_ACTION_SETNULL, F_RI_FKEY_SETNULL_DEL, F_RI_FKEY_SETNULL_UPD},
	{FKCONSTR_ACTION_SETDEFAULT, F_RI_FKEY_SETDEFAULT_DEL, F_RI_FKEY_SETDEFAULT_UPD},
};

static Form_pg_trigger
trigger_in(HeapTuple row)
{
	return (Form_pg_trigger) GETSTRUCT(row);
}

/* Copies of the rows of pg_trigger for those tables. */
static List *
triggers_on(const List *tables)
{
	Relation catalog = table_open(TriggerRelationId, AccessShareLock);
	List *rows = NIL;
	ListCell *cell;

	foreach (cell, tables)
	{
		ScanKeyData key;
		SysScanDesc scan;
		HeapTuple row;

		CHECK_FOR_INTERRUPTS();
		ScanKeyInit(&key, Anum_pg_trigger_tgrelid, BTEqualStrategyNumber, F_OIDEQ,
					ObjectIdGetDatum(lfirst_oid(cell)));
		scan = systable_beginscan(catalog, TriggerRelidNameIndexId, true, NULL, 1, &key);
		while (HeapTupleIsValid(row = systable_getnext(scan)))
			rows = lappend(rows, heap_copytuple(row));
		systable_endscan(scan);
	}
	table_close(catalog, AccessShareLock);
	return rows;
}

static List *
family_of(Oid relid)
{
	return OidIsValid(relid) ? find_all_inheritors(relid, NoLock, NULL) : NIL;
}

static bool
is_changed_by(HeapTuple row, TriggerChange change, const Engine *engine)
{
	FormData_pg_trigger before;

	memcpy(&before, trigger_in(row), offsetof(FormData_pg_trigger, tgattr));
	change(trigger_in(row), engine);
	return memcmp(&before, trigger_in(row), offsetof(FormData_pg_trigger, tgattr)) != 0;
}

static void
store(HeapTuple row)
{
	Relation catalog = table_open(TriggerRelationId, RowExclusiveLock);

	CatalogTupleUpdate(catalog, &row->t_self, row);
	table_close(catalog, RowExclusiveLock);
	CacheInvalidateRelcacheByRelid(trigger_in(row)->tgrelid);
}

/* Applies the change to the tables' triggers. Returns the changed rows as they were before. */
static List *
change_triggers(const List *tables, TriggerChange change, const Engine *engine)
{
	List *affected = NIL;
	List *originals = NIL;
	ListCell *cell;

	/* Most tables need no change, and so no lock. */
	foreach (cell, triggers_on(tables))
		if (is_changed_by(lfirst(cell), change, engine))
			affected = list_append_unique_oid(affected, trigger_in(lfirst(cell))->tgrelid);
	if (affected == NIL)
		return NIL;

	/* This keeps DDL out, but not writers: two that waited for each other would deadlock. */
	foreach (cell, affected)
		backend_lock(lfirst_oid(cell), ShareUpdateExclusiveLock);

	foreach (cell, triggers_on(affected))
	{
		HeapTuple original = heap_copytuple(lfirst(cell));

		if (!is_changed_by(lfirst(cell), change, engine))
			continue;
		store(lfirst(cell));
		originals = lappend(originals, original);
	}
	CommandCounterIncrement();
	return originals;
}

static List *
tables_of(const List *rows)
{
	List *tables = NIL;
	ListCell *cell;

	foreach (cell, rows)
		tables = list_append_unique_oid(tables, trigger_in(lfirst(cell))->tgrelid);
	return tables;
}

static void
set_action(Form_pg_trigger trigger, char action)
{
	for (size_t i = 0; i < lengthof(reference_actions); i++)
		if (reference_actions[i].action == action)
			trigger->tgfoid = TRIGGER_FOR_DELETE(trigger->tgtype) ? reference_actions[i].on_delete
																  : reference_actions[i].on_update;
}

static bool
is_reference_action(Form_pg_trigger trigger)
{
	return RI_FKey_trigger_type(trigger->tgfoid) == RI_TRIGGER_PK;
}

/* NO ACTION accepts a row that the same statement puts back, and names a key that is gone. */
static void
only_check_reference(Form_pg_trigger trigger, const Engine *engine)
{
	if (!is_reference_action(trigger))
		return;
	set_action(trigger, FKCONSTR_ACTION_NOACTION);
	trigger->tginitdeferred = false;
}

static void
act_as_declared(Form_pg_trigger trigger, const Engine *engine)
{
	HeapTuple row;
	Form_pg_constraint key;
	char action;

	if (!is_reference_action(trigger))
		return;
	row = SearchSysCache1(CONSTROID, ObjectIdGetDatum(trigger->tgconstraint));
	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for constraint %u", trigger->tgconstraint);
	key = (Form_pg_constraint) GETSTRUCT(row);
	action = TRIGGER_FOR_DELETE(trigger->tgtype) ? key->confdeltype : key->confupdtype;
	set_action(trigger, action);
	trigger->tginitdeferred = key->condeferred && action == FKCONSTR_ACTION_NOACTION;
	ReleaseSysCache(row);
}

/* A deferred trigger would act after the rows have been compared with the tested ones. */
static void
mute(Form_pg_trigger trigger, const Engine *engine)
{
	only_check_reference(trigger, engine);
	if (TRIGGER_FOR_ROW(trigger->tgtype) && TRIGGER_FOR_BEFORE(trigger->tgtype))
		trigger->tgenabled = TRIGGER_DISABLED;
	trigger->tginitdeferred = false;
}

static void
unmute(const List *originals)
{
	ListCell *cell;
	ListCell *other;

	foreach (cell, triggers_on(tables_of(originals)))
	{
		Form_pg_trigger trigger = trigger_in(lfirst(cell));

		foreach (other, originals)
		{
			Form_pg_trigger original = trigger_in(lfirst(other));

			if (original->oid != trigger->oid)
				continue;
			trigger->tgfoid = original->tgfoid;
			trigger->tgenabled = original->tgenabled;
			trigger->tginitdeferred = original->tginitdeferred;
			store(lfirst(cell));
		}
	}
	CommandCounterIncrement();
}

static void
act_within_project(Form_pg_trigger trigger, const Engine *engine)
{
	if (is_reference_action(trigger) && engine != NULL &&
		postgres_is_projects(engine, trigger->tgconstrrelid))
		act_as_declared(trigger, engine);
	else
		only_check_reference(trigger, engine);
}

static bool
passes_changes_on(Form_pg_trigger trigger)
{
	return is_reference_action(trigger) && trigger->tgfoid != F_RI_FKEY_NOACTION_DEL &&
		   trigger->tgfoid != F_RI_FKEY_NOACTION_UPD;
}

List *
triggers_confine_actions(Oid relid, const Engine *engine)
{
	List *reached = list_make1_oid(relid);
	List *changed = NIL;
	ListCell *cell;

	for (int i = 0; i < list_length(reached); i++)
	{
		List *family = family_of(list_nth_oid(reached, i));
		List *tables = tables_of(change_triggers(family, act_within_project, engine));

		if (tables != NIL)
			backend_check_owner(list_nth_oid(reached, i));
		changed = list_concat(changed, tables);
		foreach (cell, engine != NULL ? triggers_on(family) : NIL)
			if (passes_changes_on(trigger_in(lfirst(cell))))
				reached = list_append_unique_oid(reached, trigger_in(lfirst(cell))->tgconstrrelid);
	}
	return changed;
}

void
triggers_restore_actions(const List *tables)
{
	(void) change_triggers(tables, act_as_declared, NULL);
}

/* rules are rows of a name and how it fires. */
static void
set_rules(Oid relid, const List *rules, bool are_muted)
{
	Relation table = table_open(relid, NoLock);
	ListCell *cell;

	foreach (cell, rules)
	{
		char **row = lfirst(cell);

		EnableDisableRule(table, row[0], are_muted ? RULE_DISABLED : row[1][0]);
	}
	table_close(table, NoLock);
	CommandCounterIncrement();
}

void
triggers_run_muted(Oid relid, const char *statement)
{
	List *rules = backend_read_catalog(
		"SELECT rulename, ev_enabled FROM pg_rewrite WHERE ev_class = $1", relid);
	List *originals;

	backend_check_owner(relid);
	originals = change_triggers(family_of(relid), mute, NULL);
	set_rules(relid, rules, true);
	backend_run_unrestricted(statement);
	set_rules(relid, rules, false);
	unmute(originals);
}

const char *
triggers_of_users(Oid relid)
{
	Value *names = value_dict();
	ListCell *cell;

	foreach (cell, triggers_on(family_of(relid)))
		if (!trigger_in(lfirst(cell))->tgisinternal)
			dict_set(names, NameStr(trigger_in(lfirst(cell))->tgname), value_none());
	return dict_count(names) > 0 ? value_repr(dict_keys(names, true)) : NULL;
}
