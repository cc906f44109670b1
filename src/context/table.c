/* Query results as the tables of Python's agate, which dbt gives to templates. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/errors.h"
#include "base/temporal.h"
#include "context/table.h"
#include "jinja/python.h"

/* A row, a column, or all of either: values that are found by position or by key. */
typedef struct Sequence
{
	const char *type;
	Value *values;
	Value *keys;	   /* NULL if there are none */
	Value *attributes; /* a dict, or NULL */
} Sequence;

static const ValueClass sequence_class;
static const ValueClass table_class;

Value *
table_sequence(const char *type, Value *values, Value *keys, Value *attributes)
{
	Sequence *sequence = palloc(sizeof(Sequence));

	*sequence = (Sequence){type, values, keys, attributes};
	return value_object(&sequence_class, sequence);
}

int
table_key_position(const Value *keys, const Value *key)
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
	position = table_key_position(sequence->keys, key);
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
sequence_pairs(void *state, const CallArgs *args)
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

static Value *
sequence_values_without_nulls_sorted(void *state, const CallArgs *args)
{
	Value *present = sequence_values_without_nulls(state, args);
	Value *sorted = value_list();

	value_extend(sorted, present);
	value_sort(sorted, present, false);
	return sorted;
}

/* Nulls come last. */
static Value *
sequence_values_sorted(void *state, const CallArgs *args)
{
	Value *sorted = sequence_values_without_nulls_sorted(state, args);

	while (sorted->list.count < sequence_length(state))
		value_append(sorted, value_none());
	return sorted;
}

static const ValueMethod sequence_methods[] = {
	{"dict", sequence_dict},
	{"get", sequence_get},
	{"items", sequence_pairs},
	{"keys", sequence_keys},
	{"values", sequence_values},
	{"values_distinct", sequence_values_distinct},
	{"values_sorted", sequence_values_sorted},
	{"values_without_nulls", sequence_values_without_nulls},
	{"values_without_nulls_sorted", sequence_values_without_nulls_sorted},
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

Value *
table_create(Value *names, Value *tuples)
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
const char *
table_column_type(const ResultTable *table, int column)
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

/* A cell as JSON can hold it. */
static Value *
data_type_jsonify(void *state, const CallArgs *args)
{
	Value *cell;

	call_bind(args, "jsonify(d)", &cell);
	if (value_is(cell, VALUE_DECIMAL))
		return python_float(cell);
	if (value_is(cell, VALUE_TIMEDELTA) || value_is(cell, VALUE_TIME))
		return value_string(value_str(cell));
	return value_is_temporal(cell) ? python_call_method(cell, "isoformat", call_args(0)) : cell;
}

static Value *
data_type_csvify(void *state, const CallArgs *args)
{
	Value *cell;

	call_bind(args, "csvify(d)", &cell);
	if (value_is_temporal(cell))
		return data_type_jsonify(state, args);
	return value_is_missing(cell) ? cell : value_string(value_str(cell));
}

static void
data_type_print(void *state, StringInfo out, bool as_repr)
{
	value_print(out, state, as_repr);
}

static const ValueClass data_type_class = {
	.name = "DataType",
	.methods =
		(const ValueMethod[]){{"jsonify", data_type_jsonify}, {"csvify", data_type_csvify}, {NULL}},
	.print = data_type_print,
};

static Value *
data_type_value(const ResultTable *table, int column)
{
	return value_object(&data_type_class, value_string(table_column_type(table, column)));
}

Value *
table_rows(ResultTable *table)
{
	if (table->rows == NULL)
	{
		Value *rows = value_tuple();

		for (int i = 0; i < table->tuples->list.count; i++)
		{
			CHECK_FOR_INTERRUPTS();
			value_append(rows,
						 table_sequence("Row", table->tuples->list.items[i], table->names, NULL));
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
	dict_set(attributes, "data_type", data_type_value(table, column));
	return table_sequence("Column", values, NULL, attributes);
}

static Value *
table_attribute(void *state, const char *name)
{
	ResultTable *table = state;

	if (strcmp(name, "rows") == 0)
		return table_sequence("MappedSequence", table_rows(table), NULL, NULL);
	if (strcmp(name, "column_names") == 0)
		return table->names;
	if (strcmp(name, "row_names") == 0)
		return value_none();
	if (strcmp(name, "column_types") == 0)
	{
		Value *types = value_tuple();

		for (int i = 0; i < table->names->list.count; i++)
			value_append(types, data_type_value(table, i));
		return types;
	}
	if (strcmp(name, "columns") != 0)
		return NULL;
	if (table->columns == NULL)
	{
		Value *columns = value_tuple();

		for (int i = 0; i < table->names->list.count; i++)
			value_append(columns, make_column(table, i));
		table->columns = table_sequence("MappedSequence", columns, table->names, NULL);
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
	Value *table =
		table_create(distinct_names(columns),
					 result != NULL && result->rows != NULL ? result->rows : value_list());

	((ResultTable *) table->object.state)->described = columns;
	return table;
}

ResultTable *
table_argument(const Value *argument, const char *parameter)
{
	ResultTable *table = value_state(argument, &table_class);

	if (table == NULL)
		raise_type_error("argument \"%s\" takes a table, not %s", parameter,
						 value_type_name(argument));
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
