select date '2024-03-01' as date_day
