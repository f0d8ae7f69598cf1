export interface Page<Item> {
  entries: Item[];
  older?: string;
}

const ENOUGH = 10;
const MOST_REQUESTS = 10;

/** The server looks at only so many rows for a page. Under a narrow filter, this goes on looking for a while. */
export async function gather<Item>(
  fetchPage: (cursor: string | undefined) => Promise<Page<Item>>,
  cursor: string | undefined,
): Promise<Page<Item>> {
  const page = await fetchPage(cursor);
  for (let requests = 1; page.older && page.entries.length < ENOUGH && requests < MOST_REQUESTS; requests++) {
    const { entries, older } = await fetchPage(page.older);
    page.entries.push(...entries);
    page.older = older;
  }
  return page;
}
