//! Walks the b-trees of a damaged file, and finds the subtrees that the damage has cut off.

use std::{borrow::Cow, ops::RangeInclusive};

use anyhow::Result;
use pqiot_os::watchdog;
use rusqlite::types::ValueRef;

use super::{
    format::{be32, free_pages, record, Cell, Node, Payload},
    pages::Pages,
};
use crate::schema::{Kind, Tree};

/// SQLite's own limit.
const MAX_DEPTH: usize = 20;

pub type Rowids = RangeInclusive<i64>;
pub const ALL_ROWIDS: Rowids = i64::MIN..=i64::MAX;
/// Receives a row, in the order of its tree's columns.
pub type Visit<'a> = &'a mut dyn FnMut(&[ValueRef]) -> Result<()>;

/// The ranges of rowids that could not be read, in order. In a tree without rowids, any damage
/// gives the whole range.
#[derive(Debug, Default, Clone)]
pub struct Gaps(pub Vec<Rowids>);

impl Gaps {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, rowid: i64) -> bool {
        let index = self.0.partition_point(|gap| *gap.end() < rowid);
        self.0.get(index).is_some_and(|gap| gap.contains(&rowid))
    }

    fn add(&mut self, gap: Rowids) {
        match self.0.last_mut() {
            Some(last) if last.end().saturating_add(1) >= *gap.start() => {
                *last = *last.start()..=*last.end().max(gap.end());
            }
            _ => self.0.push(gap),
        }
    }
}

/// The subtrees that no walk has reached.
pub struct Orphans {
    pub tops: Vec<u32>,
    /// False if the freelist is damaged, so that some of them may hold only deleted rows.
    pub none_is_free: bool,
}

/// Visits each page at most once, so its time is linear whatever the damage.
pub struct Walker<'a> {
    pages: &'a Pages,
    /// By page number.
    is_visited: Vec<bool>,
}

impl<'a> Walker<'a> {
    pub fn new(pages: &'a Pages) -> Self {
        Self { pages, is_visited: vec![false; pages.count as usize + 1] }
    }

    /// Visits the rows under the page `top` that fit `tree`.
    pub fn walk(&mut self, tree: &Tree, top: u32, visit: Visit) -> Result<Gaps> {
        let mut gaps = Gaps::default();
        self.descend(tree, top, ALL_ROWIDS, 0, visit, &mut gaps)?;
        Ok(gaps)
    }

    /// Returns the orphans among the trees with rowids, or among those without.
    ///
    /// Free pages may still hold deleted rows, and are left out. The freelist's trunks are known by
    /// their form, since the header or the trunk that points to one may be the damaged page.
    pub fn orphans(&self, has_rowids: bool) -> Result<Orphans> {
        let (mut is_free, mut nodes) = (vec![false; self.is_visited.len()], Vec::new());
        for number in (2..=self.pages.count).filter(|&number| !self.is_visited[number as usize]) {
            let Some(page) = self.read(number)? else { continue };
            match Node::parse(number, &page) {
                Some(node) if node.has_rowids == has_rowids => {
                    nodes.push((number, node.children()))
                }
                Some(_) => {}
                None => {
                    let listed = free_pages(&page, self.pages.count).unwrap_or_default();
                    mark(&mut is_free, &listed);
                    is_free[number as usize] |= !listed.is_empty();
                }
            }
        }
        nodes.retain(|&(number, _)| !is_free[number as usize]);
        let mut is_child = vec![false; is_free.len()];
        nodes.iter().for_each(|(_, children)| mark(&mut is_child, children));
        let numbers = nodes.into_iter().map(|(number, _)| number);
        // One trunk may list no pages, and is then not known for one.
        let free = is_free.iter().filter(|&&is_free| is_free).count() + 1;
        Ok(Orphans {
            tops: numbers.filter(|&number| !is_child[number as usize]).collect(),
            none_is_free: self.pages.free_count()?.is_some_and(|all| free >= all as usize),
        })
    }

    /// Returns true if most rows on the first readable leaf under `top` fit `tree` and lie in
    /// `gaps`. Returns None if there is no row to judge by.
    pub fn belongs(&self, top: u32, tree: &Tree, gaps: &Gaps) -> Result<Option<bool>> {
        let mut pending = vec![top];
        // The limit ends a cycle of damaged pages.
        for _ in 0..self.pages.size {
            let Some(number) = pending.pop() else { break };
            let Some(page) = self.read(number)? else { continue };
            let Some(node) = Node::parse(number, &page) else { continue };
            if node.last_child.is_some() {
                pending.extend(node.children());
                continue;
            }
            let (mut readable, mut fitting) = (0, 0);
            for cell in node.cells().flatten() {
                let Some(payload) = self.payload(&cell)? else { continue };
                let is_in_gap = cell.rowid.is_none_or(|rowid| gaps.contains(rowid));
                readable += usize::from(record(&payload).is_some());
                fitting += usize::from(is_in_gap && row(tree, &cell, &payload).is_some());
            }
            if readable > 0 {
                return Ok(Some(2 * fitting > readable));
            }
        }
        Ok(None)
    }

    fn descend(
        &mut self,
        tree: &Tree,
        number: u32,
        rowids: Rowids,
        depth: usize,
        visit: Visit,
        gaps: &mut Gaps,
    ) -> Result<()> {
        let is_new = depth < MAX_DEPTH && self.is_visited.get(number as usize) == Some(&false);
        let page = if is_new { self.read(number)? } else { None };
        let node = page.as_ref().and_then(|page| Node::parse(number, page));
        let Some(node) = node.filter(|node| is_plausible(node, tree, &rowids, depth)) else {
            gaps.add(rowids);
            return Ok(());
        };
        self.is_visited[number as usize] = true;

        let mut first = *rowids.start();
        for cell in node.cells() {
            let Some(cell) = cell else {
                gaps.add(rowids.clone());
                continue;
            };
            if let Some(child) = cell.child {
                let last = cell.rowid.unwrap_or(i64::MAX);
                self.descend(tree, child, first..=last, depth + 1, visit, gaps)?;
                first = cell.rowid.map_or(first, |rowid| rowid.saturating_add(1));
            }
            if cell.payload.is_some() {
                let is_in_place = cell.rowid.is_none_or(|rowid| rowids.contains(&rowid));
                let payload = self.payload(&cell)?.filter(|_| is_in_place);
                match payload.as_ref().and_then(|payload| row(tree, &cell, payload)) {
                    Some(row) => visit(&row)?,
                    None => gaps.add(rowids.clone()),
                }
            }
        }
        match node.last_child {
            Some(child) => self.descend(tree, child, first..=*rowids.end(), depth + 1, visit, gaps),
            None => Ok(()),
        }
    }

    /// Returns the cell's record, with the part that is on overflow pages.
    fn payload<'p>(&self, cell: &Cell<'p>) -> Result<Option<Cow<'p, [u8]>>> {
        let Some(Payload { length, local, overflow }) = cell.payload else { return Ok(None) };
        let Some(mut next) = overflow else { return Ok(Some(local.into())) };
        if length / self.pages.size > self.pages.count as usize {
            return Ok(None);
        }
        let mut bytes = local.to_vec();
        while bytes.len() < length {
            let Some(page) = self.pages.read(next)? else { return Ok(None) };
            next = be32(&page, 0).unwrap_or(0);
            bytes.extend(&page[4..page.len().min(4 + length - bytes.len())]);
        }
        Ok((next == 0).then_some(bytes.into()))
    }

    fn read(&self, number: u32) -> Result<Option<Vec<u8>>> {
        watchdog::heartbeat();
        self.pages.read(number)
    }
}

/// Returns false for a page that cannot be at this place in the tree. Following a wrong interior
/// page would take pages away from their own tree.
fn is_plausible(node: &Node, tree: &Tree, rowids: &Rowids, depth: usize) -> bool {
    let keys_are_in_order = || {
        let keys = node.cells().map(|cell| cell?.rowid.filter(|rowid| rowids.contains(rowid)));
        keys.collect::<Option<Vec<_>>>().is_some_and(|keys| keys.is_sorted())
    };
    node.has_rowids == (tree.kind == Kind::Table)
        && (depth == 0 || !node.is_empty())
        && (!node.has_rowids || node.last_child.is_none() || keys_are_in_order())
}

/// Returns the cell's values, if they fit the tree.
fn row<'p>(tree: &Tree, cell: &Cell, payload: &'p [u8]) -> Option<Vec<ValueRef<'p>>> {
    let mut values = record(payload)?;
    if let Some((rowid, place)) = cell.rowid.zip(tree.rowid) {
        // The record has a null for a column that is the rowid's alias.
        match (tree.columns[place].name == "rowid", values.get_mut(place)) {
            (true, None) => values.push(ValueRef::Integer(rowid)),
            (false, Some(value @ ValueRef::Null)) => *value = ValueRef::Integer(rowid),
            _ => return None,
        }
    }
    tree.fits(&values).then_some(values)
}

fn mark(flags: &mut [bool], numbers: &[u32]) {
    for &number in numbers {
        if let Some(flag) = flags.get_mut(number as usize) {
            *flag = true;
        }
    }
}
