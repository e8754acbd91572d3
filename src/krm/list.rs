//! Documents that hold several objects.

use crate::yaml::Node;

/// The items of a list. kubectl takes any document with `items` for one, whatever its kind; one that
/// has a name of its own is more likely a custom resource.
pub fn list_items(root: Node<'_>) -> Option<Vec<Node<'_>>> {
    let kind = root.text_at(&["kind"])?;
    let is_list = matches!(kind, "List" | "ResourceList")
        || (root.get("items").is_some_and(Node::is_seq)
            && root.text_at(&["metadata", "name"]).is_none()
            && (kind.ends_with("List") || root.get("apiVersion").is_some()));
    is_list.then(|| root.items_at(&["items"]).collect())
}
