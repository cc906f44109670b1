/* Query results as the tables of Python's agate, which dbt gives to templates. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/errors.h"
#include "context/internal.h"
#include "jinja/python.h"

/* A row, a column, or all of either: values that are found by position or by key. */
typedef struct Sequence
{
	const char *type;
	Value *values;
	Value *keys;	   /* NULL if there are none */
	Value *attributes; /* a dict, or NULL */
} Sequence;

typedef struct ResultTable
{
	Value *names;
	Value *tuples;
	List *described; /* ColumnInfo, if the table came from a query */
	Value *rows;	 /* these two are made when first used */
	Value *columns;
} ResultTable;

static const ValueClass sequence_class;
static const ValueClass table_class;

static Value *
sequence_value(const char *type, Value *values, Value *keys, Value *attributes)
{
	Sequence *sequence = palloc(sizeof(Sequence));

	*sequence = (Sequence){type, values, keys, attributes};
	return value_object(&sequence_class, sequence);
}

static int
position_of(const Value *keys, const Value *key)
{
	for (int i = 0; keys != NULL && i < keys->list.count; i++)
	{
		if (value_equals(keys->list.items[i], key))
			return i;
	}
	return -1;
}

static Value *
sequence_item(void *state, Value *key)
{
	const Sequence *sequence = state;
	int position;

	if (value_is(key, VALUE_INT))
		return python_item(sequence->values, key);
	position = position_of(sequence->keys, key);
	return position < 0 ? NULL : sequence->values->list.items[position];
}

static Value *
sequence_attribute(void *state, const char *name)
{
	return dict_get(((const Sequence *) state)->attributes, name);
}

static Value *
sequence_elements(void *state)
{
	return ((const Sequence *) state)->values;
}

static int64
sequence_length(void *state)
{
	return sequence_elements(state)->list.count;
}

static bool
sequence_equals(void *state, const Value *other)
{
	const Sequence *sequence = value_state(other, &sequence_class);
	const Value *left = sequence_elements(state);
	const Value *right = sequence != NULL ? sequence->values : other;

	if (!value_is_sequence(right) || left->list.count != right->list.count)
		return false;
	for (int i = 0; i < left->list.count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!value_equals(left->list.items[i], right->list.items[i]))
			return false;
	}
	return true;
}

static void
sequence_print(void *state, StringInfo out, bool as_repr)
{
	const Sequence *sequence = state;
	int count = sequence->values->list.count;

	appendStringInfo(out, "<agate.%s: (", sequence->type);
	for (int i = 0; i < Min(count, 5); i++)
		appendStringInfo(out, "%s%s", i > 0 ? ", " : "",
						 value_repr(sequence->values->list.items[i]));
	appendStringInfoString(out, count > 5 ? ", ...)>" : ")>");
}

static Value *
sequence_values(void *state, const CallArgs *args)
{
	return sequence_elements(state);
}

static Value *
sequence_keys(void *state, const CallArgs *args)
{
	const Sequence *sequence = state;

	return sequence->keys != NULL ? sequence->keys : value_none();
}

static Value *
sequence_dict(void *state, const CallArgs *args)
{
	const Sequence *sequence = state;
	Value *dict = value_dict();

	if (sequence->keys == NULL)
		raise_type_error("a table's rows have no names");
	for (int i = 0; i < sequence->keys->list.count; i++)
		dict_store(dict, sequence->keys->list.items[i], sequence->values->list.items[i]);
	return dict;
}

static Value *
tuple_of(Value *iterable)
{
	Value *tuple = value_tuple();

	value_extend(tuple, iterable);
	return tuple;
}

static Value *
sequence_items(void *state, const CallArgs *args)
{
	return tuple_of(python_call_method(sequence_dict(state, args), "items", args));
}

static Value *
sequence_get(void *state, const CallArgs *args)
{
	Value *key;
	Value *fallback;
	Value *value;

	call_bind(args, "get(key, default?)", &key, &fallback);
	value = sequence_item(state, key);
	if (value != NULL)
		return value;
	/* agate gives None for a default that is false. */
	return value_is_true(fallback) ? fallback : value_none();
}

static Value *
sequence_values_distinct(void *state, const CallArgs *args)
{
	Value *values = sequence_elements(state);
	Value *seen = value_set();

	for (int i = 0; i < values->list.count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		dict_store(seen, values->list.items[i], value_none());
	}
	return tuple_of(seen);
}

static Value *
sequence_values_without_nulls(void *state, const CallArgs *args)
{
	Value *values = sequence_elements(state);
	Value *kept = value_tuple();

	for (int i = 0; i < values->list.count; i++)
	{
		if (!value_is_missing(values->list.items[i]))
			value_append(kept, values->list.items[i]);
	}
	return kept;
}

/* Nulls come last. */
static Value *
sequence_values_sorted(void *state, const CallArgs *args)
{
	Value *present = sequence_values_without_nulls(state, args);
	Value *sorted = value_list();

	value_extend(sorted, present);
	value_sort(sorted, present, false);
	while (sorted->list.count < sequence_length(state))
		value_append(sorted, value_none());
	return sorted;
}

static const ValueMethod sequence_methods[] = {
	{"dict", sequence_dict},
	{"get", sequence_get},
	{"items", sequence_items},
	{"keys", sequence_keys},
	{"values", sequence_values},
	{"values_distinct", sequence_values_distinct},
	{"values_sorted", sequence_values_sorted},
	{"values_without_nulls", sequence_values_without_nulls},
	{NULL},
};

static const ValueClass sequence_class = {
	.name = "MappedSequence",
	.methods = sequence_methods,
	.attribute = sequence_attribute,
	.item = sequence_item,
	.elements = sequence_elements,
	.length = sequence_length,
	.equals = sequence_equals,
	.print = sequence_print,
};

static Value *
new_table(Value *names, Value *tuples)
{
	ResultTable *table = palloc0(sizeof(ResultTable));

	table->names = names;
	table->tuples = tuples;
	return value_object(&table_class, table);
}

static Value *
cell_at(const ResultTable *table, int row, int column)
{
	return table->tuples->list.items[row]->list.items[column];
}

/* agate goes by the values, not by the database's type. */
static const char *
column_type(const ResultTable *table, int column)
{
	static const char *const names[VALUE_OBJECT + 1] = {
		[VALUE_BOOL] = "Boolean",	   [VALUE_INT] = "Integer",			[VALUE_BIGINT] = "Integer",
		[VALUE_FLOAT] = "Number",	   [VALUE_DECIMAL] = "Number",		[VALUE_DATE] = "Date",
		[VALUE_DATETIME] = "DateTime", [VALUE_TIMEDELTA] = "TimeDelta",
	};

	for (int row = 0; row < table->tuples->list.count; row++)
	{
		const Value *value = cell_at(table, row, column);

		if (!value_is_missing(value))
			return names[value->kind] ? names[value->kind] : "Text";
	}
	return "Integer";
}

static Value *
table_rows(ResultTable *table)
{
	if (table->rows == NULL)
	{
		Value *rows = value_tuple();

		for (int i = 0; i < table->tuples->list.count; i++)
		{
			CHECK_FOR_INTERRUPTS();
			value_append(rows,
						 sequence_value("Row", table->tuples->list.items[i], table->names, NULL));
		}
		table->rows = rows;
	}
	return table->rows;
}

static Value *
make_column(const ResultTable *table, int column)
{
	Value *values = value_tuple();
	Value *attributes = value_dict();

	for (int row = 0; row < table->tuples->list.count; row++)
	{
		CHECK_FOR_INTERRUPTS();
		value_append(values, cell_at(table, row, column));
	}
	dict_set(attributes, "name", table->names->list.items[column]);
	dict_set(attributes, "index", value_int(column));
	dict_set_str(attributes, "data_type", column_type(table, column));
	return sequence_value("Column", values, NULL, attributes);
}

static Value *
table_attribute(void *state, const char *name)
{
	ResultTable *table = state;

	if (strcmp(name, "rows") == 0)
		return sequence_value("MappedSequence", table_rows(table), NULL, NULL);
	if (strcmp(name, "column_names") == 0)
		return table->names;
	if (strcmp(name, "row_names") == 0)
		return value_none();
	if (strcmp(name, "column_types") == 0)
	{
		Value *types = value_tuple();

		for (int i = 0; i < table->names->list.count; i++)
			value_append(types, value_string(column_type(table, i)));
		return types;
	}
	if (strcmp(name, "columns") != 0)
		return NULL;
	if (table->columns == NULL)
	{
		Value *columns = value_tuple();

		for (int i = 0; i < table->names->list.count; i++)
			value_append(columns, make_column(table, i));
		table->columns = sequence_value("MappedSequence", columns, table->names, NULL);
	}
	return table->columns;
}

static Value *
table_item(void *state, Value *key)
{
	return value_is(key, VALUE_INT) ? python_item(table_rows(state), key) : NULL;
}

static Value *
table_elements(void *state)
{
	return table_rows(state);
}

static int64
table_length(void *state)
{
	return ((const ResultTable *) state)->tuples->list.count;
}

static int
column_position(const ResultTable *table, const Value *name)
{
	int position = position_of(table->names, name);

	if (position < 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("the result has no column \"%s\"", value_str(name)),
				errdetail("Its columns are %s.", value_repr(table->names)));
	return position;
}

static Value *
names_argument(const Value *key)
{
	return tuple_of(value_string_list(value_strings(key)));
}

static Value *
project(const ResultTable *table, Value *names)
{
	Value *tuples = value_list();

	for (int row = 0; row < table->tuples->list.count; row++)
		value_append(tuples, value_tuple());
	for (int i = 0; i < names->list.count; i++)
	{
		int column = column_position(table, names->list.items[i]);

		CHECK_FOR_INTERRUPTS();
		for (int row = 0; row < tuples->list.count; row++)
			value_append(tuples->list.items[row], cell_at(table, row, column));
	}
	return new_table(names, tuples);
}

static Value *
table_select(void *state, const CallArgs *args)
{
	Value *key;

	call_bind(args, "select(key)", &key);
	return project(state, names_argument(key));
}

static Value *
table_exclude(void *state, const CallArgs *args)
{
	const ResultTable *table = state;
	Value *kept = value_tuple();
	Value *key;

	call_bind(args, "exclude(key)", &key);
	key = names_argument(key);
	for (int i = 0; i < table->names->list.count; i++)
	{
		if (position_of(key, table->names->list.items[i]) < 0)
			value_append(kept, table->names->list.items[i]);
	}
	return project(table, kept);
}

/* New names come as a dict by old name, or in order. */
static Value *
table_rename(void *state, const CallArgs *args)
{
	const ResultTable *table = state;
	Value *names = value_tuple();
	Value *given;

	call_bind(args, "rename(column_names?)", &given);
	if (!value_is_missing(given) && !value_is(given, VALUE_DICT))
		given = value_elements(given);
	for (int i = 0; i < table->names->list.count; i++)
	{
		Value *old = table->names->list.items[i];
		Value *name =
			value_is_sequence(given) ? python_item(given, value_int(i)) : dict_lookup(given, old);

		value_append(names, name != NULL ? name : old);
	}
	return new_table(names, table->tuples);
}

static Value *
table_limit(void *state, const CallArgs *args)
{
	const ResultTable *table = state;
	Value *start;
	Value *stop;
	Value *step;

	call_bind(args, "limit(start_or_stop?, stop?, step?)", &start, &stop, &step);
	return new_table(table->names, stop == NULL && step == NULL
									   ? python_slice(table->tuples, NULL, start, NULL)
									   : python_slice(table->tuples, start, stop, step));
}

static Value *
table_order_by(void *state, const CallArgs *args)
{
	const ResultTable *table = state;
	Value *tuples = python_slice(table->tuples, NULL, NULL, NULL);
	Value *keys;
	Value *key;
	Value *reverse;

	call_bind(args, "order_by(key, reverse?)", &key, &reverse);
	keys = table_tuples(project(table, names_argument(key)));

	/* Pairing each value with whether it is null puts nulls last, and never compares them. */
	for (int row = 0; row < keys->list.count; row++)
	{
		Value *cells = keys->list.items[row];

		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < cells->list.count; i++)
			cells->list.items[i] = value_pair(value_bool(value_is_missing(cells->list.items[i])),
											  cells->list.items[i]);
	}
	value_sort(tuples, keys, value_is_true(reverse));
	return new_table(table->names, tuples);
}

static Value *
table_distinct(void *state, const CallArgs *args)
{
	const ResultTable *table = state;
	Value *seen = value_set();
	Value *tuples = value_list();
	Value *keys;
	Value *key;

	call_bind(args, "distinct(key?)", &key);
	keys =
		value_is_missing(key) ? table->tuples : table_tuples(project(table, names_argument(key)));
	for (int row = 0; row < keys->list.count; row++)
	{
		CHECK_FOR_INTERRUPTS();
		if (dict_lookup(seen, keys->list.items[row]) == NULL)
			value_append(tuples, table->tuples->list.items[row]);
		dict_store(seen, keys->list.items[row], value_none());
	}
	return new_table(table->names, tuples);
}

static Value *
table_print_table(void *state, const CallArgs *args)
{
	const ResultTable *table = state;

	return table_print_grid(table->names, table->tuples, args);
}

static Value *
table_print_csv(void *state, const CallArgs *args)
{
	const ResultTable *table = state;

	return table_print_delimited(table->names, table->tuples, args);
}

static Value *
table_print_json(void *state, const CallArgs *args)
{
	const ResultTable *table = state;

	return table_print_objects(table->names, table->tuples);
}

static Value *
table_to_file(void *state, const CallArgs *args)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("templates cannot write files on the server"),
			errhint("Use print_csv() or print_json()."));
}

static const ValueMethod table_methods[] = {
	{"distinct", table_distinct},
	{"exclude", table_exclude},
	{"limit", table_limit},
	{"order_by", table_order_by},
	{"print_csv", table_print_csv},
	{"print_json", table_print_json},
	{"print_table", table_print_table},
	{"rename", table_rename},
	{"select", table_select},
	{"to_csv", table_to_file},
	{"to_json", table_to_file},
	{NULL},
};

static const ValueClass table_class = {
	.name = "Table",
	.methods = table_methods,
	.attribute = table_attribute,
	.item = table_item,
	.elements = table_elements,
	.length = table_length,
};

/* A name that comes again becomes name_2, name_3 and so on. */
static Value *
distinct_names(const List *columns)
{
	Value *names = value_tuple();
	Value *uses = value_dict();
	ListCell *cell;

	foreach (cell, columns)
	{
		const char *name = ((const ColumnInfo *) lfirst(cell))->name;
		const Value *before = dict_get(uses, name);
		int count = before == NULL ? 1 : (int) before->integer + 1;

		dict_set(uses, name, value_int(count));
		value_append(names, value_string(count == 1 ? name : psprintf("%s_%d", name, count)));
	}
	return names;
}

Value *
table_value(const QueryResult *result)
{
	List *columns = result != NULL ? result->columns : NIL;
	Value *table = new_table(distinct_names(columns),
							 result != NULL && result->rows != NULL ? result->rows : value_list());

	((ResultTable *) table->object.state)->described = columns;
	return table;
}

Value *
table_tuples(const Value *table)
{
	const ResultTable *state = value_state(table, &table_class);

	return state == NULL ? NULL : state->tuples;
}

List *
table_columns(const Value *table)
{
	return ((const ResultTable *) value_state(table, &table_class))->described;
}
