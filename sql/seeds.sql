-- Seeds: their types, and files as people save them.
set client_min_messages = warning;
set datestyle = iso;
set timezone = 'UTC';
\set SHOW_CONTEXT never

create schema sown;

-- Loads one seed, and shows its columns and rows, or the error and its place.
create function sown.load(csv text, config text default '', afresh boolean default true)
returns text language plpgsql as $f$
declare
    result record;
    rows text;
begin
    perform transformer_load_files('sown', jsonb_build_object('seeds/s.csv', csv,
        'dbt_project.yml', format(e'name: sown\nseeds: {sown: {%s}}', config)));
    perform transformer_seed('sown', full_refresh => afresh, raise_on_failure => false);
    select * into result from transformer_results('sown');
    if result.status <> 'success' then
        return split_part(result.message, e'\nCONTEXT', 1) || e'\nat ' ||
            substring(result.message from '(?n)(?:column "\w+"\n)?seeds/s.csv(?:, line \d+)?$');
    end if;
    execute 'select string_agg(seed::text, '' '') from sown.s seed' into rows;
    return (select string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' order by attnum)
            from pg_attribute where attrelid = 'sown.s'::regclass and attnum > 0 and not attisdropped)
        || ': ' || coalesce(rows, 'no rows');
end $f$;
\pset format unaligned
\pset tuples_only on

-- A column takes the first type that fits every value.
select sown.load(e'a,b,c,d,e\n1.0,1.50,1e3,,NaN\n-2, .5 ,+4,NULL,1');
select sown.load(e'a,b,c,d\nTRUE,t,1, x \nfalse,yes,true,Null');
select sown.load(e'a,b,c,d\n2020-1-3,2020-01-02 3:4:5,2020-01-02T03:04:05.5,2020-01-02T03:04:05+02:00');
select sown.load('a,b');

-- No digit is lost.
select sown.load(e'a,b,c,d\n3000000000,12345678901234567.89,99999999999999999999,0.30000000000000004');

-- What dbt reads loosely, or leaves as text, gets its value and a warning.
select sown.load(e'month,rate,price,amount,offset\n01,15%,-$5,"1,500",-0500\n12,0,7,"12,34,567.5",+0100');
select sown.load(e'a,b,zip\n"$1,234,567.50",1_000,00420');
select sown.load(e'a,b,c,d\n01/02/2020,2020-01-02,3 Jan 2020,2020-02-30\n,2020-01-02 03:04:05,,');
select sown.load(e'a,b,c,d\n1,1 234.5,(12),10.0.0.1\nN/A,2,3,555-0100');
select sown.load(e'id,amount\n1,10\n2,20\n3,30\nTotal,60');

-- A comma that cannot be a thousands mark never vanishes.
select sown.load(format(e'id,amount\n1,"1,500"\n2,"%s"', cell)) from unnest(array[
    '1,5', '0,500', '1234,567', '1,5000', '1.234,567', '-12,50 €', '7,5%', ',5', '1,2,3', '1,5e3']) cell;
select sown.load(e'id;amount\n1;1,5', '+delimiter: ";"');
select sown.load(e'sep=;\nid;amount\n1;2\n2;1,25');
select sown.load(e'amount\n"$1,500.25"\n"1,5"', '+column_types: {amount: money}');
select sown.load(e'amount\n"1,5"', '+column_types: {amount: numeric}');
select sown.load(e'amount\n"1,5"', '+column_types: {amount: text}');

-- Nor does a sign that tells one cell's unit from another's.
select sown.load(e'price\n' || cells) from unnest(array[e'$5\n6\n€5', e'0.2\n15%', e'5%\n$5']) cells;

-- Loading again widens a column, but only a full refresh narrows one.
select sown.load(e'rate,code\n2,x');
select sown.load(e'rate,code\n2.6,007', afresh => false);
select sown.load(e'rate,code\n2,', afresh => false);

-- Configs.
select sown.load(e'zip,amount,Day\n00420,1.234,2020-01-02\nnull,,',
                 '+column_types: {zip: string, amount: "number(8, 2)", day: text}');
select sown.load(e'id\n1\n\nx', '+column_types: {id: integer}');
select sown.load(e'id\n1\n1', '+column_types: {id: integer primary key}') like '%unique%';
select sown.load(e'Id, Full Name,order\n1,a,2', '+quote_columns: false');
select sown.load(e'a;b\n1;x,y', '+delimiter: ";"');
select sown.load(e'a\tb\n\t2', '+delimiter: "\t"');

-- The same table, however it was saved.
select sown.load(csv) from unnest(array[
    e'id,order\n1,a\n2,b\n',
    e'\uFEFFid,order\r\n1,a\r\n2,b',
    e'id,order\r1,a\n2,b\r\n',
    e'\n,\nid,order\n\n1,a\n  \n2,b\n\n\n',
    e'"id","order"\n"1","a"\n2,b,,',
    e'sep=;\r\nid;order\r\n1;a\r\n2;b']) csv;

-- Quotes count only at the start of a value, and nothing ends the data early.
select sown.load(e'a\n12" pizza\n"x ""y"", z"\n"two\r\nlines"\n\\.\nlast');

-- Odd headers and rows are loaded as dbt loads them, with a warning.
select sown.load(e'a,a,, b\n1,2,3,4');
select sown.load(e'a,b\n1\n2,3\n,\n,');

-- Values never slide into another column or row. A surplus delimiter in every row moves none.
select sown.load(csv) from unnest(array[
    e'id,amount,note\n1,10,a\n2,b',
    e'id,amount,note\n1,a\n2,20,b',
    e'id,note,amount\n1,a,10\n2,two\nlines,20',
    e'day,amount\n2020-01-02,1\nSource: our shop',
    e'id,amount,note\n1,1,5,\n2,3,x',
    e'id,name,note\n1,Ann,\n2,Smith, Bob,',
    e'id,name\n1,"open\n2,b\n3,"c"',
    e'id,name\n1,a,\n2,b,']) csv;

-- Errors name the cause, the file and the line.
select sown.load(csv) from unnest(array[
    e'id;name\n1;a',
    e'id\tprice\n1\t2,5',
    e'Sales report\n\nid,name\n1,a',
    e'Sales report,,\nid,name,day\n1,a,',
    e'a,b\n"two\nlines",1\n\n1,2,3',
    e'a,b\n1,2\n3,"open\n4,5',
    e'\n\n',
    '']) csv;
select sown.load('a', '+delimiter: "||"');
select count(*) from sown.s;

select count(*) from pg_class where relnamespace = pg_my_temp_schema();
select transformer_drop('sown');
drop schema sown cascade;
