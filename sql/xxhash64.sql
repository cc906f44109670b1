-- Spark's xxhash64. The expected hashes are those of PySpark 4.3.0 for the same values.
\set VERBOSITY terse
\pset format unaligned
\pset tuples_only on

create function pg_temp.hash(arguments text, out hash bigint) language plpgsql as $$
begin
    execute format('select transformer_xxhash64(%s)', arguments) into hash;
end $$;

select count(*) as vectors, array_agg(arguments) filter (where pg_temp.hash(arguments) is distinct from spark)
from (values
    (4105715581806190027, $$'ABC'$$),
    (3233247871021311208, $$'ABC', 'DEF'$$),
    (-7444071767201028348, $$''$$),
    (3058772315716436765, $$'çğ 日本語 🙂'$$),
    (6379203369694145893, $$repeat('0123456789', 10)$$),
    (42, $$null$$),
    (4105715581806190027, $$null, 'ABC', null$$),
    (-9013447128028139085, $$'ABC', '', 'DEF'$$),
    (-6698625589789238999, $$true$$),
    (3614696996920510707, $$false$$),
    (3614696996920510707, $$0$$),
    (-6698625589789238999, $$1$$),
    (2017008487422258757, $$-1$$),
    (1508894993788531228, $$2147483647$$),
    (-8133857028838179022, $$1, 2$$),
    (-1045842817996895599, $$2, 1$$),
    (6162728026222640212, $$'-2'::smallint$$),
    (8952525448871805501, $$'32767'::smallint$$),
    (-7001672635703045582, $$'1'::bigint$$),
    (-8619748838626508300, $$'-9223372036854775808'::bigint$$),
    (-3246596055638297850, $$'9223372036854775807'::bigint$$),
    (6163473420726370430, $$'1.5'::real$$),
    (-7604770425485878823, $$'0.1'::real$$),
    (3614696996920510707, $$'0'::real$$),
    (3614696996920510707, $$'-0.0'::real$$),
    (2692338816207849720, $$'NaN'::real$$),
    (-5940311692336719973, $$'Infinity'::real$$),
    (7738255526519901366, $$'1.5'::float8$$),
    (-4684694357984311926, $$'0.1'::float8$$),
    (-5252525462095825812, $$'0'::float8$$),
    (-5252525462095825812, $$'-0.0'::float8$$),
    (-3127944061524951246, $$'NaN'::float8$$),
    (5326262080505358431, $$'-Infinity'::float8$$),
    (-5252525462095825812, $$'0'::numeric(12, 2)$$),
    (-6873856301616164681, $$'1.5'::numeric(12, 2)$$),
    (-1394184109712482124, $$'-1234.56'::numeric(12, 2)$$),
    (2162198894918931945, $$'999999999999999999'::numeric(18)$$),
    (-8959994473701255385, $$'0'::numeric(19)$$),
    (6668291691252061002, $$'1'::numeric(19)$$),
    (-4006032525457443936, $$'-1'::numeric(19)$$),
    (-5998106174972408993, $$'127'::numeric(19)$$),
    (6715097930120473301, $$'128'::numeric(19)$$),
    (-7898411661632158123, $$'-128'::numeric(19)$$),
    (-6459515886037897956, $$'-129'::numeric(19)$$),
    (879945414100663330, $$'255'::numeric(19)$$),
    (4805153208743283185, $$'256'::numeric(19)$$),
    (7330825074997746532, $$'-256'::numeric(19)$$),
    (-768917144950141986, $$'9999999999999999999'::numeric(19)$$),
    (-3765538183238091397, $$'1.5'::numeric(38, 10)$$),
    (-4006032525457443936, $$'-0.0000000001'::numeric(38, 10)$$),
    (-2254039905620870768, $$'-9999999999999999999999999999.9999999999'::numeric(38, 10)$$),
    (-47190729175993179, $$'99999999999999999999999999999999999999'::numeric(38)$$),
    (3614696996920510707, $$'1970-01-01'::date$$),
    (-4015749766520450558, $$'2026-03-01'::date$$),
    (2017008487422258757, $$'1969-12-31'::date$$),
    (6773727150484150602, $$'0001-01-01'::date$$),
    (-6432929976242202633, $$'2026-03-01 12:34:56.789012'::timestamp$$),
    (3858142552250413010, $$'1969-12-31 23:59:59.999999'::timestamp$$),
    (2799627888163118553, $$'2026-03-01 12:34:56.789012+03:00'::timestamptz$$),
    (5415089035989094387, $$'\x00ff10'::bytea$$),
    (-7444071767201028348, $$''::bytea$$),
    (4105715581806190027, $$'ABC'::varchar(5)$$),
    (1617730769963542444, $$'ABC'::char(5)$$),
    (4105715581806190027, $$'ABC'::name$$),
    (9070157572425109050, $$'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'::uuid$$),
    (-6115926617010465778, $$make_interval(1, 2, 0, 3, 4, 5, 6)$$),
    (-3715488255824917081, $$interval '1-2' year to month$$),
    (6258084186791473711, $$interval '3' month$$),
    (7419680032772472637, $$interval '3' year$$),
    (7214699220172944163, $$interval '3 04:05:06.5' day to second$$),
    (107716583898137265, $$interval '-2' day$$),
    (-4046135109051420118, $$interval '5' hour$$),
    (-3383274367486667931, $$array[1, null, 3]$$),
    (42, $$'{}'::int[]$$),
    (-7357372313250070212, $$array['a', 'b']$$),
    (-3713373359664387575, $$array[[1, 2], [3, 4]]$$),
    (-194698251525976593, $$array[1.5]::numeric(20, 2)[]$$),
    (3506635023785714532, $$row(1, 'a', null, 1.5::numeric(5, 2))$$),
    (5306553143112299159, $$array[row(1, array['x']), row(2, array['y'])]$$),
    (-4145614124801188897, $$42::bigint, 'TR', date '2026-03-01', true$$),
    (-8115057001718591065, $$time '12:34:56.789012'$$)
) as vectors (spark, arguments);

-- Columns hash as constants do, through domains, dropped fields and compression.
create domain pg_temp.money2 as numeric(12, 2);
create temporary table hashed (
    gone int, price pg_temp.money2, prices numeric(12, 2)[], long text,
    hash bigint generated always as (transformer_xxhash64(price)) stored);
alter table hashed drop gone;
insert into hashed values (1.5, '{1.5}', repeat('x', 100000));
select hash = transformer_xxhash64(1.5::numeric(12, 2)),
       hash = transformer_xxhash64(variadic prices),
       transformer_xxhash64(long) = transformer_xxhash64(repeat('x', 100000)),
       transformer_xxhash64(hashed) = transformer_xxhash64(price, prices, long, hash)
from hashed;
select provolatile, proparallel from pg_proc where proname = 'transformer_xxhash64';

-- What Spark has no like of.
select transformer_xxhash64(1.5);
select transformer_xxhash64(1::numeric(39));
select transformer_xxhash64(100::numeric(5, -2));
select transformer_xxhash64('NaN'::numeric(5));
select transformer_xxhash64('infinity'::date);
select transformer_xxhash64('-infinity'::timestamp);
select transformer_xxhash64('1 month'::interval day);
select transformer_xxhash64('{}'::jsonb);
