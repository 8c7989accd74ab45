//! Describes a database's tables and indexes as the b-trees that store them.

use std::ops::Range;

use anyhow::Result;
use rusqlite::{
    types::{Type, ValueRef},
    Connection,
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Table,
    TableWithoutRowid,
    Index,
    /// A partial index, or one on an expression.
    OtherIndex,
}

#[derive(Debug, Clone)]
pub struct Column {
    /// Empty for an expression in an index.
    pub name: String,
    /// None if the column can hold any type.
    datatype: Option<Type>,
    not_null: bool,
}

#[derive(Debug)]
pub struct Tree {
    pub name: String,
    /// The table's name, which for a table is `name`.
    pub table: String,
    pub kind: Kind,
    pub root: u32,
    /// In the order of a record. The rowid comes last, unless a column is its alias.
    pub columns: Vec<Column>,
    /// The rowid's place in `columns`.
    pub rowid: Option<usize>,
    /// The places of the columns by which the rows are ordered.
    pub key: Range<usize>,
}

impl Tree {
    /// Returns the trees in their order of creation, but for SQLite's own tables.
    pub fn all(db: &Connection) -> Result<Vec<Self>> {
        let mut query = db.prepare(
            "SELECT s.name, tbl_name, rootpage, wr, strict
             FROM sqlite_schema s JOIN pragma_table_list t ON t.name = tbl_name AND t.schema = 'main'
             WHERE rootpage > 0 AND tbl_name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY s.rowid",
        )?;
        let found = query.query_map([], |row| row.try_into())?;
        let trees = found.map(|entry| {
            let (name, table, root, without_rowid, is_strict) = entry?;
            Self::describe(db, name, table, root, without_rowid, is_strict)
        });
        trees.collect()
    }

    /// Returns the tree of `sqlite_schema`.
    pub fn of_schema() -> Self {
        let columns = vec![
            Column::required("type", Type::Text),
            Column::required("name", Type::Text),
            Column::required("tbl_name", Type::Text),
            Column::required("rootpage", Type::Integer),
            Column { not_null: false, ..Column::required("sql", Type::Text) },
            Column::rowid(),
        ];
        let name = "sqlite_schema".to_owned();
        Self {
            table: name.clone(),
            name,
            kind: Kind::Table,
            root: 1,
            columns,
            rowid: Some(5),
            key: 5..6,
        }
    }

    fn describe(
        db: &Connection,
        name: String,
        table: String,
        root: u32,
        without_rowid: bool,
        is_strict: bool,
    ) -> Result<Self> {
        let mut columns = Column::all(db, &table, is_strict)?;
        if name == table && !without_rowid {
            // A primary key that has no index is the rowid's alias.
            let mut alias = db.prepare(
                "SELECT cid FROM pragma_table_info(?1) WHERE pk > 0
                 AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk')",
            )?;
            let alias = alias.query_map([&table], |row| row.get(0))?.next().transpose()?;
            let place = alias.unwrap_or(columns.len());
            let (rowid, key) = (Some(place), place..place + 1);
            columns.extend(alias.is_none().then(Column::rowid));
            return Ok(Self { name, table, kind: Kind::Table, root, columns, rowid, key });
        }

        const ROWID: i64 = -1;
        let mut ids = db.prepare("SELECT cid FROM pragma_index_xinfo(?) ORDER BY seqno")?;
        let ids: Vec<i64> = ids.query_map([&name], |row| row.get(0))?.collect::<Result<_, _>>()?;
        let is_partial = db
            .prepare("SELECT 1 FROM pragma_index_list(?) WHERE name = ? AND partial")?
            .exists([&table, &name])?;
        let kind = match name == table {
            true => Kind::TableWithoutRowid,
            false if is_partial || ids.iter().any(|&id| id < ROWID) => Kind::OtherIndex,
            false => Kind::Index,
        };
        let column = |&id: &i64| match id {
            0.. => columns[id as usize].clone(),
            ROWID => Column::rowid(),
            _ => Column { name: String::new(), datatype: None, not_null: false },
        };
        let key_length = "SELECT count(*) FROM pragma_index_xinfo(?) WHERE key";
        let key = 0..db.query_row(key_length, [&name], |row| row.get(0))?;
        let rowid = ids.iter().position(|&id| id == ROWID);
        Ok(Self { name, table, kind, root, columns: ids.iter().map(column).collect(), rowid, key })
    }

    pub fn is_table(&self) -> bool {
        matches!(self.kind, Kind::Table | Kind::TableWithoutRowid)
    }

    /// Returns true if `row` could have been stored in this tree.
    pub fn fits(&self, row: &[ValueRef]) -> bool {
        row.len() == self.columns.len()
            && self.columns.iter().zip(row).all(|(column, &value)| column.fits(value))
    }

    /// Returns the columns' names, for an SQL statement.
    pub fn column_list(&self) -> String {
        Vec::from_iter(self.columns.iter().map(|column| quoted(&column.name))).join(", ")
    }
}

impl Column {
    fn all(db: &Connection, table: &str, is_strict: bool) -> Result<Vec<Self>> {
        let mut query =
            db.prepare(r#"SELECT name, upper(type), "notnull" FROM pragma_table_xinfo(?)"#)?;
        let columns = query.query_map([table], |row| {
            let datatype = match row.get_ref(1)?.as_str()? {
                "INT" | "INTEGER" => Some(Type::Integer),
                "REAL" => Some(Type::Real),
                "TEXT" => Some(Type::Text),
                "BLOB" => Some(Type::Blob),
                _ => None,
            };
            let datatype = datatype.filter(|_| is_strict);
            Ok(Self { name: row.get(0)?, datatype, not_null: row.get(2)? })
        });
        let columns = columns?.collect::<Result<_, _>>();
        Ok(columns?)
    }

    fn required(name: &str, datatype: Type) -> Self {
        Self { name: name.to_owned(), datatype: Some(datatype), not_null: true }
    }

    fn rowid() -> Self {
        Self::required("rowid", Type::Integer)
    }

    fn fits(&self, value: ValueRef) -> bool {
        match (value, self.datatype) {
            (ValueRef::Null, _) => !self.not_null,
            (ValueRef::Text(text), _) if is_garbled(text) => false,
            // SQLite stores a whole number in a REAL column as an integer.
            (_, None) | (ValueRef::Integer(_), Some(Type::Real)) => true,
            (_, Some(datatype)) => value.data_type() == datatype,
        }
    }
}

/// SQLite notices no damage within a text, which may fill whole pages.
fn is_garbled(text: &[u8]) -> bool {
    std::str::from_utf8(text).is_err() || text.chunks_exact(256).any(|chunk| chunk == [0; 256])
}

pub fn quoted(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

pub fn has_table(db: &Connection, name: &str) -> Result<bool> {
    Ok(db.prepare("SELECT 1 FROM sqlite_schema WHERE name = ?")?.exists([name])?)
}
