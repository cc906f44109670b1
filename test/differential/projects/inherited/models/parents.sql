select id, id * 10 as code from public.numbers
