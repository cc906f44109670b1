-- A shop's exports. A loader may append the same rows again.
create schema exports;

create table exports.stores as
select s as id, 'Store ' || s as name, (array['CA', 'NY', 'TX'])[1 + s % 3] as state,
       timestamp '2026-01-01' as exported_at
from generate_series(1, 6) s;

create table exports.products as
select p as id, 'Product ' || p as name, (array['books', 'garden', 'toys'])[1 + p % 3] as category,
       250 * p as price_cents, timestamp '2026-01-01' as exported_at
from generate_series(1, 30) p;

create table exports.orders as
select o as id, 1 + o % 6 as store_id, 1 + o * 7 % 30 as product_id, 1 + o % 4 as quantity,
       (array['card', 'cash'])[1 + o % 2] as paid_by, timestamp '2026-01-01' as exported_at
from generate_series(1, 600) o;
