package postgres

// catalogSQL describes the table whose oid is $1, as the JSON of a [schema].
const catalogSQL = `
WITH RECURSIVE t AS (SELECT oid, relkind, relhasrules, relhassubclass, row_security_active(oid) AS secured FROM pg_class WHERE oid = $1::text::oid),
family AS (SELECT oid FROM t UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid),
-- Each column's type, through its domains and its array, down to a plain one.
chain AS (
	SELECT attnum, atttypid AS type, atttypmod AS modifier, false AS listed, false AS domain, false AS required, false AS defaulted, 0 AS depth
	FROM pg_attribute, t WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped
	UNION ALL
	SELECT attnum, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, CASE WHEN modifier = -1 THEN typtypmod ELSE modifier END,
		listed OR typtype <> 'd', domain OR typtype = 'd', required OR typnotnull AND NOT listed, defaulted OR typdefaultbin IS NOT NULL AND NOT listed, depth + 1
	FROM chain JOIN pg_type y ON y.oid = type WHERE typtype = 'd' OR typcategory = 'A' AND typelem <> 0),
col AS (
	SELECT DISTINCT ON (a.attnum) a.attnum, attname::text, attidentity, attgenerated, attnotnull OR required AS required,
		atthasdef OR attidentity <> '' OR defaulted AS defaulted, chain.type, modifier, listed, domain, y.typname, y.typnamespace, y.typtype,
		coalesce(collisdeterministic, true) AS deterministic, attcollation,
		CASE WHEN attcollation NOT IN (0, 100) THEN ' COLLATE ' || attcollation::regcollation::text END AS collated
	FROM t JOIN pg_attribute a ON attrelid = t.oid JOIN chain ON chain.attnum = a.attnum JOIN pg_type y ON y.oid = chain.type
	LEFT JOIN pg_collation l ON l.oid = attcollation ORDER BY a.attnum, depth DESC),
con AS (
	SELECT c.*, coalesce((to_jsonb(c) ->> 'conperiod')::bool, false) AS periodic, ARRAY(SELECT attname FROM unnest(conkey) WITH ORDINALITY k (n, i) JOIN pg_attribute ON attrelid = conrelid AND attnum = n ORDER BY i) AS columns,
		(SELECT format('"%s"."%s"', replace(nspname, '"', '""'), replace(relname, '"', '""')) FROM pg_class r JOIN pg_namespace n ON n.oid = relnamespace WHERE r.oid = conrelid) AS child
	FROM pg_constraint c WHERE (conrelid IN (SELECT oid FROM family) OR confrelid IN (SELECT oid FROM family))
		AND to_jsonb(c) ->> 'conenforced' IS DISTINCT FROM 'false')
SELECT json_build_object(
'Kind', relkind, 'Rules', relhasrules, 'Parts', relhassubclass, 'Secured', secured, 'Readable', has_any_column_privilege(t.oid, 'SELECT'),
'Lockable', has_any_column_privilege(t.oid, 'UPDATE'),
'DeleteRules', EXISTS (SELECT FROM pg_rewrite WHERE ev_class = t.oid AND ev_type = '4'),
'Foreign', EXISTS (SELECT FROM pg_class WHERE oid IN (SELECT oid FROM family) AND relkind = 'f'),
'PartsRequire', EXISTS (SELECT FROM pg_attribute a JOIN col ON col.attname = a.attname WHERE attrelid IN (SELECT oid FROM family) AND attnotnull AND NOT required),
'Family', ARRAY(SELECT relname FROM pg_class WHERE oid IN (SELECT oid FROM family)),
'HeaderTables', EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
	WHERE relname = $2::text::name AND nspname = ANY (current_schemas(false)) AND has_table_privilege(c.oid, 'SELECT')),
'Triggers', ARRAY(SELECT tgtype FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM family) AND NOT tgisinternal AND tgenabled <> 'D'),
'Deferrable', ARRAY(SELECT DISTINCT format('%s.%I', connamespace::regnamespace, conname) FROM con WHERE condeferrable),
'Deferred', ARRAY(SELECT DISTINCT format('%s.%I', connamespace::regnamespace, conname) FROM con WHERE condeferred),
'Attributes', ARRAY(SELECT json_build_object('Name', attname, 'Required', required, 'Defaulted', defaulted, 'Always', attidentity = 'a', 'Generated', attgenerated <> '',
	'Base', CASE WHEN typnamespace = 'pg_catalog'::regnamespace THEN typname WHEN typtype = 'e' THEN 'enum' END,
	'Modifier', modifier, 'Listed', listed, 'Domain', domain, 'Deterministic', deterministic, 'Collated', collated,
	'Loose', format('%s.%I', typnamespace::regnamespace, typname) || CASE WHEN listed THEN '[]' ELSE '' END,
	'Full', format_type(type, modifier) || CASE WHEN listed THEN '[]' ELSE '' END,
	'Labels', ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = type ORDER BY enumsortorder),
	'Default', (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = t.oid AND adnum = attnum),
	'Draws', (SELECT seqrelid::text FROM pg_sequence WHERE seqrelid IN (
		SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND refobjid = t.oid AND refobjsubid = attnum AND deptype = 'i'
		UNION ALL SELECT refobjid FROM pg_attrdef d JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid AND refclassid = 'pg_class'::regclass
		WHERE adrelid = t.oid AND adnum = attnum) LIMIT 1),
	'Sequence', (SELECT s.oid::text FROM pg_depend d JOIN pg_sequence q ON seqrelid = objid, LATERAL (SELECT seqrelid AS oid) s
		WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND refobjid = t.oid AND refobjsubid = attnum AND seqincrement > 0
			AND has_sequence_privilege(seqrelid, 'UPDATE') AND has_sequence_privilege(seqrelid, 'SELECT, USAGE') LIMIT 1)) FROM col ORDER BY attnum),
'Indexes', ARRAY(SELECT json_build_object('Name', (SELECT relname FROM pg_class WHERE oid = indexrelid), 'Primary', indisprimary,
	'Own', indrelid = t.oid AND indisvalid, 'Exclusion', indisexclusion, 'NullsEqual', to_jsonb(i) -> 'indnullsnotdistinct',
	'Predicate', pg_get_expr(indpred, indrelid), 'Inherited', EXISTS (SELECT FROM pg_inherits WHERE inhrelid = indexrelid) AND indrelid <> t.oid,
	'Terms', ARRAY(SELECT json_build_object('SQL', pg_get_indexdef(indexrelid, k, false), 'Column', attname, 'Loose', collisdeterministic IS FALSE,
			'Collate', CASE WHEN l.oid <> coalesce(attcollation, 100) THEN ' COLLATE ' || l.oid::regcollation::text END,
			'Operator', (SELECT format('%s.%s', oprnamespace::regnamespace, oprname) FROM pg_opclass c
				JOIN pg_amop ON amopfamily = opcfamily AND amoplefttype = opcintype AND amoprighttype = opcintype AND amopstrategy = 3
				JOIN pg_operator o ON o.oid = amopopr WHERE c.oid = indclass[k - 1] AND oprnamespace <> 'pg_catalog'::regnamespace))
		FROM generate_series(1, indnkeyatts) k LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[k - 1]
		LEFT JOIN pg_collation l ON l.oid = indcollation[k - 1] ORDER BY k),
	'Computed', ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = indrelid AND indexprs::text LIKE '%:varattno ' || attnum || ' %' ORDER BY attnum),
	'Columns', ARRAY(SELECT attname FROM pg_attribute, LATERAL (SELECT array_position((indkey::int2[])[0:indnkeyatts - 1], attnum) AS k) p WHERE attrelid = indrelid AND (k IS NOT NULL
		OR (indexprs IS NOT NULL OR indpred IS NOT NULL) AND EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = indexrelid
			AND refclassid = 'pg_class'::regclass AND refobjid = indrelid AND refobjsubid = attnum))
		ORDER BY k IS NULL AND strpos(coalesce(pg_get_expr(indexprs, indrelid), ''), attname) = 0, k, attnum),
	'Exact', NOT EXISTS (SELECT FROM pg_attribute a JOIN pg_type y ON y.oid = atttypid LEFT JOIN pg_collation l ON l.oid = attcollation
		WHERE attrelid = indexrelid AND attnum <= indnkeyatts AND (collisdeterministic IS FALSE
			OR typtype <> 'e' AND typname NOT IN ('text', 'varchar', 'int2', 'int4', 'int8', 'bool', 'uuid', 'date', 'timestamp', 'timestamptz'))))
	FROM pg_index i WHERE indrelid IN (SELECT oid FROM family) AND (indisunique OR indisexclusion) ORDER BY indexrelid),
'Checks', ARRAY(SELECT json_build_object('Name', conname, 'Columns', columns, 'Condition', pg_get_expr(conbin, conrelid), 'Own', conrelid = t.oid AND 0 < ALL (conkey))
	FROM con WHERE contype = 'c' AND conrelid IN (SELECT oid FROM family) AND (conrelid = t.oid OR conislocal) ORDER BY conname),
'Links', ARRAY(SELECT json_build_object('Name', conname, 'Child', child, 'ChildColumns', columns, 'Out', conrelid = t.oid, 'In', confrelid = t.oid,
	'Parent', format('"%s"."%s"', replace(nspname, '"', '""'), replace(relname, '"', '""')), 'ParentName', nspname || '.' || relname,
	'ParentColumns', ARRAY(SELECT attname FROM unnest(confkey) WITH ORDINALITY k (n, i) JOIN pg_attribute ON attrelid = confrelid AND attnum = n ORDER BY i),
	'Reaches', confrelid IN (SELECT oid FROM family), 'Own', conrelid IN (SELECT oid FROM family),
	'Operators', ARRAY(SELECT format('%s.%s', oprnamespace::regnamespace, oprname) FROM unnest(conpfeqop) WITH ORDINALITY k (o, i) JOIN pg_operator x ON x.oid = o ORDER BY i),
	'Cascades', confdeltype NOT IN ('a', 'r'), 'CascadesUpdates', confupdtype NOT IN ('a', 'r'),
	'Hidden', periodic OR NOT has_schema_privilege(connamespace, 'USAGE') OR NOT has_table_privilege(conrelid, 'SELECT') OR row_security_active(conrelid),
	'Indexed', EXISTS (SELECT FROM pg_index WHERE indrelid = conrelid AND indkey[0] = ANY (conkey)) OR (SELECT relkind = 'p' FROM pg_class WHERE oid = conrelid),
	'Visible', confmatchtype = 's' AND NOT periodic AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(confrelid, 'SELECT') AND NOT row_security_active(confrelid))
	FROM con JOIN pg_class p ON p.oid = confrelid JOIN pg_namespace n ON n.oid = relnamespace
	WHERE contype = 'f' AND NOT EXISTS (SELECT FROM con above WHERE above.oid = con.conparentid) ORDER BY conkey, con.oid)
)::text FROM t`
