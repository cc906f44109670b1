-- Made-up rows in the shape of the TPC-H tables that the models read: 15,000 orders.
create schema tpch_sf1;

create table tpch_sf1.region as
select key - 1 as r_regionkey, name as r_name
from unnest(array['AFRICA', 'AMERICA', 'ASIA', 'EUROPE', 'MIDDLE EAST'])
     with ordinality as region (name, key);

create table tpch_sf1.nation as
select n::bigint as n_nationkey, 'Nation ' || n as n_name, n::bigint % 5 as n_regionkey
from generate_series(0, 24) n;

create table tpch_sf1.customer as
select c::bigint as c_custkey, 'Customer ' || c as c_name,
       abs(hashint4(c)) % 25::bigint as c_nationkey
from generate_series(1, 1500) c;

create table tpch_sf1.lineitem as
select o::bigint as l_orderkey, line as l_linenumber,
       (1 + dice % 50)::numeric(12, 2) as l_quantity,
       ((1 + dice % 50) * (900 + dice % 110001 / 100.0))::numeric(12, 2) as l_extendedprice,
       (dice % 11 / 100.0)::numeric(12, 2) as l_discount
from generate_series(1, 15000) o,
     generate_series(1, 1 + o % 7) line,
     abs(hashint4(o * 8 + line)::bigint) dice;

create table tpch_sf1.orders as
select l_orderkey as o_orderkey, 1 + l_orderkey * 37 % 1500 as o_custkey,
       (array['F', 'O', 'P'])[1 + l_orderkey % 3] as o_orderstatus,
       sum(l_extendedprice) as o_totalprice,
       date '1992-01-01' + (l_orderkey % 2400)::int as o_orderdate
from tpch_sf1.lineitem
group by l_orderkey;

analyze tpch_sf1.region, tpch_sf1.nation, tpch_sf1.customer, tpch_sf1.lineitem, tpch_sf1.orders;
