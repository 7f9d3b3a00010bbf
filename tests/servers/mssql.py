"""Serves pysqlbridge with global temporary tables and transactions, which it lacks.

pysqlbridge writes only to a connection's own #temp tables, and never rolls back. Here a transaction works on a private
copy of the ##tables, and its commit runs its statements again on the shared ones.
"""

import re
import sys
import threading
from dataclasses import replace

from pysqlbridge.catalog import Catalog
from pysqlbridge.logins import load as load_logins
from pysqlbridge.server import serve
from pysqlbridge.source import from_records
from pysqlbridge.tds.result import Query

catalog, tables, lock = Catalog(), {}, threading.Lock()


def simplified(sql):
    """Without the T-SQL that pysqlbridge cannot read. It keeps no defaults, so each is NULL."""
    sql = re.sub(r"\[(##\w+)\]", r"\1", sql).replace("WITH (UPDLOCK, SERIALIZABLE)", "")
    return re.sub(r"(?<=[(,])DEFAULT(?=[,)])", "NULL", sql)


def answer(query):
    session = query.session
    query = replace(query, sql=simplified(query.sql))
    if query.sql == "BEGIN TRANSACTION":
        with lock:
            session["open"] = (dict(tables), [])
    elif "ROLLBACK TRANSACTION" in query.sql:
        session.pop("open", None)
    elif query.sql == "COMMIT TRANSACTION":
        with lock:
            for earlier in session.pop("open")[1]:
                catalog.answer(replace(earlier, session=tables))
    elif "open" in session:
        private, statements = session["open"]
        statements.append(query)
        return catalog.answer(replace(query, session=private))
    else:
        with lock:
            return catalog.answer(replace(query, session=tables))
    return catalog.answer(query)


# For examples/mssql.yaml.
ORDERS = "CREATE TABLE ##orders (id bigint, customer nvarchar(50), amount decimal(10, 2), placed datetime)"
catalog.answer(Query(ORDERS, session=tables))
# For the examples that read sys.tables, where no ##table shows.
catalog.add(from_records([{"id": 1}], name="customers"))
serve("127.0.0.1", int(sys.argv[1]), query_handler=answer, logins=load_logins(sys.argv[2]))
