\i sql/include/dialect.sql
select ask($$select iff(amount > 9, 'big', 'small'), nvl(amount, -1), ifnull(day, '2000-01-01'), zeroifnull(amount), nullifzero(amount), nvl2(amount, 1, 2) from sales where id in (1, 4, 5) order by id$$);
select ask($$select IFF(true, nvl(null, 1), 2)::text, 2 * iff(false, 1, 2 + 3) x$$);
select ask($$select div0(a, b), div0null(a, b) from (values (1, 2), (1, 0), (null, 0), (1, null)) v (a, b)$$);
select ask($$select div0(-1::float8, 0) a, div0(1, 4::float8) b, div0(sum(amount), count(*)) c, div0(1, row_number() over ()) d from sales$$);

-- Each argument is evaluated once.
create sequence calls;
select ask($$select div0(nextval('calls'), nextval('calls')) a, nvl2(nextval('calls'), 1, 0) b, datediff(month, date '2024-01-01' + nextval('calls')::int, '2024-03-01') c, date_diff('year', date '2024-01-01' + nextval('calls')::int, '2026-01-01') d$$);
select currval('calls');

select ask($$select try_cast(v as int), try_cast(v as number(3, 1)) n, try_cast(v as date) d, try_cast(v as varchar(3)) s from (values ('12'), ('123'), ('x'), ('2024-02-30'), ('2024-02-29'), (null)) t (v)$$);
select ask($$select try_cast('1' as boolean) a, try_cast(100000 as smallint) b, try_cast(max(shop) as int) c, try_cast(try_cast('7' as double) as string) d, try_cast('{1,x}' as int[]) e from sales$$);
-- Helpers are made once, and are not the extension's. A function that only has the name is not used.
select count(*) from pg_proc where proname like 'transformer\_try\_cast%' and pronamespace = 'dialect'::regnamespace;
create or replace function transformer_try_cast_1(anycompatible) returns int language sql as 'select -1';
select ask($$select try_cast('5' as int) a, try_cast('6' as int) b$$);
select count(*), count(refobjid) from pg_proc p left join pg_depend d on d.objid = p.oid and deptype = 'e' where proname like 'transformer\_try\_cast%' and pronamespace = 'dialect'::regnamespace;

select ask($$select shop, count_if(amount > 9), count_if(amount > 0) filter (where id > 1) f from sales group by shop order by shop$$);
select ask($$select count_if(amount = 10) over (order by id) from sales$$);

select ask($$select shop, listagg(amount, ',') within group (order by id desc), listagg(distinct amount, '|') within group (order by amount) d, listagg(id) within group (order by id) filter (where id <> 2) f from sales group by shop order by shop$$);
select ask($$select listagg(shop) a, listagg(distinct shop) b, listagg(shop, ',' on overflow error) within group (order by id) c, listagg(shop, ',' on overflow truncate '...' with count) within group (order by id) d from sales where false$$);
select ask($$select id, listagg(id, '-') within group (order by id desc) over (partition by shop) a, listagg(distinct amount, ',') within group (order by amount desc) over w b, listagg(shop) over (order by id) c from sales window w as (partition by shop) order by id$$);
select ask($$select listagg(id) within group (order by id) over (order by shop) from sales$$);

-- Type names.
select ask($$select 1.5::number a, 1.005::NUMBER(12, 2) b, cast(1 as string) c, 'abc'::string(2) d, 1::double e, 1::double precision f, '{"a": 1}'::variant g, '{1.5}'::number(3, 1)[] h$$);
select ask($$select datetime '2024-01-01' a, timestamp_ntz(9) '2024-01-01' b, '2024-01-01'::timestamp_ltz(3) c, '2024-01-01 00:00+00'::timestamp_tz d, number '2.5' e$$);
select ask($$select id::variant, (amount + 1)::variant a, cast(day as variant) b, nvl(shop, '')::variant c, (select true)::variant d, null::variant e from sales where id = 1$$);
call run($$create table typed (number number(5) default nvl(null, 1), string string[] check (iff(true, true, false)), d date default dateadd(day, 1, date '2024-01-01')); alter table typed add v variant, alter number type double; insert into typed default values$$);
select ask('table typed');

-- DML.
call run($$
    update sales set day = dateadd(month, 1, day) where id = 1;
    merge into sales s using (select 2 id) n on s.id = n.id when matched then update set day = dateadd(day, 1, s.day);
    delete from sales where zeroifnull(amount) = 0; -- a ; in a comment
    insert into sales values (6, ';', nvl(null, 1), dateadd(day, 1, date '2024-01-01'));;
$$);
select * from sales order by id;

-- These semicolons end no statement.
call run($x$
    create function sign_of(n int) returns int begin atomic select 0; select case when n < 0 then -1 else 1 end; end;
    create rule twice as on update to typed do also (notify a; notify b);
    comment on table typed is $$a;b$$ /* ; */
$x$);
select sign_of(-5), obj_description('typed'::regclass);

-- Valid PostgreSQL keeps its meaning.
select ask($$select number, string, 'nvl(1, 2)::number' iff, 1 double from (select 1 number, 2 string) variant$$);
create function nvl(int, int) returns text return 'mine';
create domain number as text;
select ask($$select nvl(1, 2), 1.5::number, ifnull(1, 2)$$);
select ask($$select iff(true, 1)$$);
select ask($$select dateadd(day, 1, missing) from sales$$);
rollback;
