{% snapshot versions %}

select * from public.items

{% endsnapshot %}
