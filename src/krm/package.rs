//! All the objects of an input, and the files that they are in.

use std::cell::OnceCell;
use std::ops::Index;

use foldhash::HashMap;

use super::list::list_items;
use super::object::Address;
use super::{
    FileNames, Form, Input, InputError, Object, ObjectIx, RelPath, Source, Visibility, annotations,
    kptfile,
};
use crate::secrets;
use crate::yaml::{Node, Tolerance};

const RESOURCE_LIST_VERSIONS: [&str; 3] =
    ["config.kubernetes.io/v1", "config.kubernetes.io/v1beta1", "config.kubernetes.io/v1alpha1"];

pub struct Package<'a> {
    pub input: &'a Input,
    objects: Vec<Object<'a>>,
    /// The document that is a ResourceList, and its root.
    pub resource_list: Option<(usize, Node<'a>)>,
    /// The root package's absolute path, which only `kpt fn render` tells.
    pub render_root: Option<&'a str>,
    /// The file that the configuration came from, if it is in the package.
    pub config_file: Option<RelPath>,
    by_file: OnceCell<HashMap<RelPath, Vec<ObjectIx>>>,
}

impl<'a> Package<'a> {
    pub fn read(input: &'a Input) -> Result<Self, InputError> {
        let mut package = Self {
            input,
            objects: Vec::new(),
            resource_list: None,
            render_root: None,
            config_file: None,
            by_file: OnceCell::new(),
        };
        for (index, source) in input.sources.iter().enumerate() {
            package.read_source(index, source)?;
        }
        if input.form == Form::Stream {
            package.read_path_annotations()?;
        }
        secrets::learn_names(package.objects.iter().flat_map(|object| {
            let file = object.file.as_ref().map_or("", RelPath::as_str);
            [object.api_version, object.kind(), object.name, object.namespace, file]
        }));
        Ok(package)
    }

    fn read_source(&mut self, index: usize, source: &'a Source) -> Result<(), InputError> {
        let is_visible = source.visibility == Visibility::Visible;
        for document in source.tree.documents() {
            let root = document.root();
            let is_manifest = root.get("kind").is_some();
            if let (Some(at), true) = (document.odd_key(), is_manifest && is_visible) {
                return Err(source.syntax_error(at, "a key must be a string"));
            }
            if self.input.form == Form::Stream && root.text_at(&["kind"]) == Some("ResourceList") {
                self.check_resource_list(source, root)?;
                self.resource_list = Some((document.index, root));
            }
            let nodes: Vec<_> = match list_items(root) {
                Some(items) => {
                    items.into_iter().enumerate().map(|(at, item)| (Some(at), item)).collect()
                }
                None => vec![(None, root)],
            };
            for (item, node) in nodes.into_iter().filter(|(_, node)| node.is_map()) {
                let address = Address { source: index, document: document.index, item };
                let object = Object::new(node, address, source.path.clone());
                let names = [("name", object.name), ("namespace", object.namespace)];
                if let Some((field, _)) = names.iter().find(|(_, value)| value.contains("{{"))
                    && is_visible
                    && source.tolerance != Tolerance::Templates
                    && object.is_complete()
                    && !object.is_local_config()
                {
                    let at = node.dig(&["metadata", field]).unwrap_or(node).range().start;
                    return Err(source.syntax_error(at, "not a valid name"));
                }
                self.objects.push(object);
            }
        }
        Ok(())
    }

    fn check_resource_list(&self, source: &Source, root: Node<'_>) -> Result<(), InputError> {
        let error = |node: Node<'_>, message: &str| Err(source.error(node.range().start, message));
        if !RESOURCE_LIST_VERSIONS.contains(&root.text_at(&["apiVersion"]).unwrap_or_default()) {
            let versions = RESOURCE_LIST_VERSIONS.join(", ");
            return error(root, &format!("a ResourceList's apiVersion must be one of {versions}"));
        }
        if source.tree.documents().filter(|document| !document.root().is_null()).count() > 1 {
            return error(root, "a ResourceList must be the only document of the input");
        }
        match root.get("items") {
            Some(items) if !items.is_seq() && !items.is_null() => {
                error(items, "items must be a list")
            }
            _ => Ok(()),
        }
    }

    fn read_path_annotations(&mut self) -> Result<(), InputError> {
        // kustomize has no files; any path that it passes on is left over from another tool.
        if self.objects.iter().any(|object| object.annotation(annotations::KUSTOMIZE_ID).is_some())
        {
            return Ok(());
        }
        let package_path = |object: &Object<'a>| object.annotation(annotations::PACKAGE_PATH);
        self.render_root = self.objects.iter().filter_map(package_path).reduce(common_folder);
        for object in &mut self.objects {
            let keys = [annotations::PATH, annotations::LEGACY_PATH];
            let Some(path) = keys.iter().find_map(|key| object.annotation_node(key)) else {
                continue;
            };
            let folder = (package_path(object).zip(self.render_root))
                .map_or("", |(own, root)| own[root.len()..].trim_start_matches('/'));
            let file = RelPath::new(folder).and_then(|folder| folder.resolve(path.text()?));
            object.file = Some(file.filter(|file| !file.is_root()).ok_or_else(|| {
                let source = &self.input.sources[object.address.source];
                source
                    .error(path.range().start, "this path does not name a file inside the package")
            })?);
        }
        if self.objects.iter().any(|object| object.file.is_some()) {
            let mut names = self.file_names();
            for object in self.objects.iter_mut().filter(|object| object.file.is_none()) {
                object.file = Some(names.claim(object.own_file_name()));
            }
        }
        Ok(())
    }

    pub fn objects(&self) -> impl Iterator<Item = (ObjectIx, &Object<'a>)> + Clone {
        self.objects.iter().enumerate().map(|(index, object)| (ObjectIx(index), object))
    }

    pub fn len(&self) -> usize {
        self.objects.len()
    }

    pub fn source_of(&self, object: ObjectIx) -> &'a Source {
        &self.input.sources[self[object].address.source]
    }

    /// Whether objects can be moved to other files.
    pub fn has_files(&self) -> bool {
        self.input.form != Form::LooseFiles
            && self.objects.first().is_some_and(|first| first.file.is_some())
    }

    pub fn objects_in(&self, file: &RelPath) -> &[ObjectIx] {
        let by_file = self.by_file.get_or_init(|| {
            let mut by_file = HashMap::<_, Vec<_>>::default();
            for (ix, object) in self.objects() {
                if let Some(file) = &object.file {
                    by_file.entry(file.clone()).or_default().push(ix);
                }
            }
            by_file
        });
        by_file.get(file).map_or(&[], Vec::as_slice)
    }

    /// The Kptfile that makes `folder` a package.
    pub fn kptfile_in(&self, folder: &RelPath) -> Option<ObjectIx> {
        self.objects_in(&folder.child(kptfile::FILE_NAME)).first().copied()
    }

    /// Whether kpt passed only some of the package's objects, and not even its Kptfile.
    pub fn is_a_selection(&self) -> bool {
        let is_selected = |object: &Object<'_>| {
            annotations::KPT_RESOURCE_IDS.iter().any(|key| object.annotation(key).is_some())
        };
        (self.render_root.is_some() || self.objects.first().is_some_and(is_selected))
            && self.kptfile_in(&RelPath::default()).is_none()
    }

    /// Every file known to exist, some more than once.
    pub fn files(&self) -> impl Iterator<Item = &RelPath> {
        let sources = self.input.sources.iter().filter_map(|source| source.path.as_ref());
        let annotated = self.objects.iter().filter(|_| self.input.form == Form::Stream);
        let annotated = annotated.filter_map(|object| object.file.as_ref());
        sources.chain(annotated).chain(&self.input.other_files).chain(&self.input.links)
    }

    pub fn file_names(&self) -> FileNames {
        let mut names = FileNames::default();
        for file in self.files() {
            names.reserve(file);
        }
        names
    }

    pub fn function_config(&self) -> Option<Node<'a>> {
        self.resource_list?.1.get("functionConfig").filter(|config| !config.is_empty())
    }
}

impl<'a> Index<ObjectIx> for Package<'a> {
    type Output = Object<'a>;

    fn index(&self, object: ObjectIx) -> &Object<'a> {
        &self.objects[object.0]
    }
}

fn common_folder<'p>(mut folder: &'p str, path: &'p str) -> &'p str {
    while !path
        .strip_prefix(folder)
        .is_some_and(|rest| folder.is_empty() || rest.is_empty() || rest.starts_with('/'))
    {
        folder = folder.rsplit_once('/').map_or("", |(parent, _)| parent);
    }
    folder
}
