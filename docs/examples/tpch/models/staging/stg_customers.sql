select c_custkey as customer_id, c_name as customer, c_nationkey as nation_id
from {{ source('tpch', 'customer') }}
