"""The ways in which alerts reach people and other systems.

``routing`` chooses the contacts, a ``queue`` for each output decides what is sent when, and
``dispatch`` runs them. A new kind of contact is a module like ``webhook``, a table in the
settings, and a word in ``contacts.KINDS``.
"""
