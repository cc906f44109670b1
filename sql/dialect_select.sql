\i sql/include/dialect.sql
select ask($$select * from sales qualify row_number() over (partition by shop order by id desc) = 1 order by id$$);
select ask($$select id, rank() over (order by amount desc nulls last) as r from sales s where id > 0 qualify r = 1 order by s.day desc$$);
select ask($$select amount * 2 twice, s.* from sales s qualify row_number() over (partition by twice order by id) = 2$$);
-- A column wins over an alias.
select ask($$select -id as id from sales qualify row_number() over (order by id) = 1$$);
-- QUALIFY comes after HAVING and WINDOW, and before DISTINCT, ORDER BY and LIMIT.
select ask($$select shop, sum(amount) total from sales group by shop having count(*) > 1 window w as (order by sum(amount)) qualify rank() over w = 1 and total = 0 and min(id) > 1$$);
select ask($$select amount + 1 a from sales group by amount + 1 qualify amount + 1 > 1 and rank() over (order by a) = 2$$);
select ask($$select distinct shop from sales s qualify row_number() over (order by id) > 1 order by s.shop desc limit 2$$);
select ask($$select distinct on (amount + 0) id from sales qualify count(*) over (partition by shop) = 3 order by amount + 0, id desc$$);
select ask($$select id from sales qualify lag(id) over (order by id) in (select id from sales i where i.shop = sales.shop) order by -id limit 2 offset 1$$);
-- In CTEs, subqueries and set operations.
select ask($$with latest as (select * from sales qualify row_number() over (partition by shop order by id desc) = 1)
    select id, null as n from (select * from latest qualify (rank() over (order by id) = 1)) l qualify count(*) over () = 1
    union all select id, 7 from sales qualify id = min(id) over () order by id$$);
select ask($$select id, (select i.id from sales i where i.shop = o.shop qualify row_number() over (order by i.id desc) = 1) newest from sales o where id in (1, 4) order by 1$$);
select ask($$select nvl(amount, 0), dateadd(day, 1, day) next from sales qualify iff(dateadd(day, 1, lag(next) over (order by id)) = next, true, day is null) order by id$$);
select ask($$select count(*) from (select a.id, b.id from sales a join sales b using (shop) qualify row_number() over () < 4) s (x, y)$$);
-- An aliased expression is evaluated once for each row.
create sequence calls;
select ask($$select nextval('calls') n from sales qualify n > 3 and count(*) over () = 5$$);
call run($$create table copied (id int, day date); insert into copied select id, '2024-01-01' from sales qualify row_number() over (order by id) = 2$$);
table copied;
-- The word is still a name.
select ask($$select qualify, 1 qualify2 from (select 1 as qualify) qualify (qualify)$$);
select ask($$select qualify from (select id qualify from sales) s qualify row_number() over (order by qualify) = 2$$);

select ask($$select shop, count_if(amount > 0), 'x' c, sum(id) + 1 s, rank() over (order by shop) r from sales group by all order by shop$$);
select ask($$select count(*), listagg(shop) from sales where false group by all$$);
select ask($$select s.*, max(1), upper(shop) from (select shop, amount from sales) s group by all having count(*) > 1$$);
select ask($$select dateadd(year, 1, day) d, (select max(id) from sales) m, count(*) from sales group by all qualify row_number() over (order by d) = 1$$);
select ask($$select count(*) from sales group by all shop order by 1$$);

-- Errors are those of the user's text.
select ask($$select * from missing qualify row_number() over () = 1$$);
select ask($$select id from sales qualify row_number() over () = absent$$);
select ask($$select id from sales qualify row_number() over () = 1 order id$$);
select ask($$select nvl(1, 'unterminated)$$);
call run($$explain select id from sales where id = $1 qualify true$$);
rollback;
