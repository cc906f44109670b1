-- Append-only change logs. A row's hash is that of its business key.
create schema lake;

select transformer_create_raw_table('lake.raw_web__accounts', 'account_id bigint, plan text',
                                    first_day => '2026-03-01', last_day => '2026-03-01');
select transformer_create_raw_table('lake.raw_web__invoices',
                                    'invoice_id bigint, account_id bigint, total numeric, state text',
                                    first_day => '2026-03-01', last_day => '2026-03-01');

insert into lake.raw_web__accounts (account_id, plan, etl_date, etl_time, row_hash, _op)
select id, (array['free', 'team', 'business'])[1 + id % 3],
       '2026-03-01', '2026-03-01 00:30', transformer_xxhash64(id), 'I'
from generate_series(1, 1000::bigint) id;

-- Day n brings new invoices. Of the day before's, every tenth is paid, but every hundredth deleted.
create procedure lake.ingest(n int, daily int) language plpgsql as $$
declare
    day date := date '2026-03-01' + n;
begin
    perform transformer_add_partitions('lake.raw_web__invoices', day, day);
    insert into lake.raw_web__invoices
        (invoice_id, account_id, total, state, etl_date, etl_time, row_hash, _op)
    select id, 1 + id % 1000, id % 9973 / 10.0, case when op = 'U' then 'paid' else 'open' end,
           day, day + time '00:30', transformer_xxhash64(id), op
    from generate_series(greatest(n - 1, 0)::bigint * daily + 1, (n + 1)::bigint * daily) id,
         lateral (select case when id > n * daily then 'I'
                              when id % 100 = 0 then 'D'
                              when id % 10 = 0 then 'U' end) as change (op)
    where op is not null;
    execute format('analyze lake.raw_web__invoices_%s', to_char(day, 'YYYYMMDD'));
end $$;

do $$ begin for n in 0..4 loop call lake.ingest(n, 200); end loop; end $$;
