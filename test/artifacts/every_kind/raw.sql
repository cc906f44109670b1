create schema raw;
create table raw.orders as
select id, id % 2 + 1 as country_id, id * 10 as amount, timestamp '2024-03-01' + id * interval '1 day' as ordered_at
from generate_series(1, 4) id;
