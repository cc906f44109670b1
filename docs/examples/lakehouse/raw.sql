-- Append-only change logs. A row's hash is that of its business key.
create schema lake;

create table lake.raw_web__accounts as
select a::bigint as account_id, (array['free', 'team', 'business'])[1 + a % 3] as plan,
       date '2026-03-01' as etl_date, timestamp '2026-03-01 00:30' as etl_time,
       hashint8extended(a, 0) as row_hash, 'I' as _op
from generate_series(1, 1000) a;

create table lake.raw_web__invoices (
    invoice_id bigint, account_id bigint, total numeric, state text,
    etl_date date, etl_time timestamp, row_hash bigint, _op text
) partition by range (etl_date);

-- Day n brings new invoices, and pays every tenth of the day before.
create procedure lake.ingest(n int, daily int) language plpgsql as $$
declare
    day date := date '2026-03-01' + n;
begin
    execute format('create table lake.invoices_%s partition of lake.raw_web__invoices
                    for values from (%L) to (%L)', n, day, day + 1);
    insert into lake.raw_web__invoices
    select id, 1 + id % 1000, id % 9973 / 10.0, case when is_new then 'open' else 'paid' end,
           day, day + time '00:30', hashint8extended(id, 0), case when is_new then 'I' else 'U' end
    from generate_series(greatest(n - 1, 0) * daily + 1, (n + 1) * daily) id,
         lateral (select id > n * daily) as change (is_new)
    where is_new or id % 10 = 0;
    execute format('analyze lake.invoices_%s', n);
end $$;

do $$ begin for n in 0..4 loop call lake.ingest(n, 200); end loop; end $$;
