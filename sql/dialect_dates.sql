\i sql/include/dialect.sql
-- dateadd keeps its argument's type, but a date with hours added is a timestamp.
select ask($$select dateadd(day, -2, day), dateadd(hour, 25, day) as h, dateadd(week, 1, day) as w from sales order by id$$);
select ask($$select dateadd(day, 1, timestamp '2024-01-01 10:00') a, dateadd(minute, 90, time '23:00') b, dateadd(day, 1, '2024-01-01') c, dateadd(day, 1, null) d, dateadd(day, null, current_date) e$$);
-- Month ends are clamped, and not kept.
select ask($$select dateadd(month, 1, day) m, dateadd('QUARTER', -1, day) q, dateadd(yyyy, 1, day) y from sales where id < 3 order by id$$);
-- Across a change of clocks, a day is not 24 hours.
select ask($$select dateadd(day, 1, t) d, dateadd(hh, 24, t) h from (select timestamptz '2024-03-09 12:00' t) s$$);
select ask($$select dateadd(ms, 1700000000123, '1970-01-01') a, timestampadd(us, 5, date '2024-01-01') b, timeadd(ns, 7000, time '01:00') c, dateadd(d, 1.5, date '2024-01-01') d, date_add('month', 1, date '2023-01-31') e$$);
-- Nested, over text, in GROUP BY, and around aggregates and window functions.
select ask($$with a as (select dateadd(month, 1, day) d, dateadd(day, 1, day::text) t from sales where id = 1) select dateadd(day, 1, dateadd(year, 1, d)) x, dateadd(day, 1, dateadd(hour, 1, d)) y, t from a where t > d - 60$$);
select ask($$select dateadd(year, 1, s.day) d, dateadd(day, count(*), max(day)) m, dateadd(day, 1, lag(dateadd(year, 1, day)) over (order by min(id))) l from sales s where id < 3 group by dateadd(year, 1, day) order by 1$$);
create domain birthday as date;
select ask($$select dateadd(day, 1, day::birthday) from sales where id = 1$$);

-- datediff counts boundaries, and date_diff whole units.
create table moments as select timestamp '2023-12-31 23:59:59.9' a, timestamp '2024-01-01 00:00:00.1' b;
select ask($$select datediff(year, a, b) y, datediff(qtr, a, b) q, datediff(month, a, b) m, datediff(week, a, b) w, datediff(day, a, b) d, datediff(hour, a, b) h, datediff(mi, a, b) mi, datediff(s, b, a) s, datediff(ms, a, b) ms, timediff(us, a, b) us, timestampdiff(ns, a, b) ns from moments$$);
select ask($$select date_diff('year', a, b) y, date_diff('quarter', a, b) q, date_diff('month', a, b) m, date_diff('week', a, b) w, date_diff('day', a, b) d, date_diff('hour', b, a) h, date_diff('millisecond', b, a) ms from moments$$);
select ask($$select a, b, date_diff('month', a, b) m, date_diff('year', a, b) y, date_diff('week', a, b) w, datediff(month, a, b) sm from (values (date '2023-01-31', date '2023-02-28'), ('2023-01-31', '2023-02-27'), ('2023-02-28', '2023-01-31'), ('2020-02-29', '2021-02-28'), ('2024-03-15', '2022-03-16'), (null, '2024-01-01')) v (a, b)$$);
-- Dates have no time zone; instants do.
select ask($$select datediff(hour, date '2024-03-10', date '2024-03-11') a, datediff(hour, timestamptz '2024-03-10', timestamptz '2024-03-11') b, date_diff('day', timestamptz '2024-03-10', timestamptz '2024-03-11') c, datediff(minute, time '01:00:59', time '02:00') d, datediff(hour, '2024-01-01', '2024-01-02') e$$);
-- Every pair of some dates over four centuries, against the calendar's fields.
create table dates as select date '1800-01-01' + i * 997 d from generate_series(0, 150) i;
select ask($$select count(*), count_if(datediff(month, a.d, b.d) <> 12 * (extract(year from b.d) - extract(year from a.d)) + extract(month from b.d) - extract(month from a.d)) m, count_if(datediff(quarter, a.d, b.d) <> 4 * (extract(year from b.d) - extract(year from a.d)) + extract(quarter from b.d) - extract(quarter from a.d)) q, count_if(datediff(year, a.d, b.d) <> extract(year from b.d) - extract(year from a.d)) y from dates a, dates b$$);

-- The window of an incremental model can use an index, for max() too.
create index on dates (d);
set enable_seqscan = off;
set enable_bitmapscan = off;
call run($$create view recent as select * from dates where d >= (select dateadd(day, -2, max(d)) from dates)$$);
create function plan(query text) returns setof text language plpgsql as $$ begin return query execute 'explain (costs off) ' || query; end $$;
select count(*) filter (where p like '%Index Only Scan%'), count(*) filter (where p like '%Index Cond: (d >= %'), count(*) filter (where p ~ 'Aggregate|timestamp') from plan('table recent') p;

select ask($$select dateadd(fortnight, 1, day) from sales$$);
select ask($$select datediff(shop || 's', day, day) from sales$$);
rollback;
